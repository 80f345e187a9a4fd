// The browser lets nobody answer showOpenFilePicker or showDirectoryPicker. So until an event called `name`, they open
// the chooser of a file field instead, and give read-only handles of what it got.
/** @param {string} name */
(name) => {
  if (!window.showOpenFilePicker) return;
  const refuse = async () => {
    throw new DOMException('The file is read-only.', 'NotAllowedError');
  };

  /** @type {(type: {prototype: object}, fields: object) => {kind?: string, __proto__: object}} */
  function handle(type, fields) {
    const state = async (/** @type {{mode?: string}=} */ options) => (options?.mode === 'readwrite' ? 'denied' : 'granted');
    const shared = { queryPermission: state, requestPermission: state, remove: refuse, async isSameEntry(/** @type {unknown} */ other) { return other === this; } };
    return { __proto__: { __proto__: type.prototype, ...shared, ...fields } };
  }

  /** @type {(file: File) => ReturnType<typeof handle>} */
  const fileHandle = (file) => handle(FileSystemFileHandle, { kind: 'file', name: file.name, getFile: async () => file, createWritable: refuse });

  /** @type {(files: File[], depth: number) => ReturnType<typeof handle>} */
  function folderHandle(files, depth) {
    /** @type {(file: File, at: number) => string} */
    const part = (file, at) => file.webkitRelativePath.split('/')[at];
    /** @type {Map<string, ReturnType<typeof handle>>} */
    const children = new Map();
    for (const file of files) {
      const child = part(file, depth + 1);
      if (part(file, depth + 2) === undefined) children.set(child, fileHandle(file));
      else if (!children.has(child)) children.set(child, folderHandle(files.filter((other) => part(other, depth + 1) === child), depth + 1));
    }
    /** @type {(kind: string) => (wanted: string) => Promise<unknown>} */
    const child = (kind) => async (wanted) => {
      if (children.get(wanted)?.kind === kind) return children.get(wanted);
      throw new DOMException('There is no such entry.', children.has(wanted) ? 'TypeMismatchError' : 'NotFoundError');
    };
    /** @type {(method: 'keys' | 'values' | 'entries') => () => AsyncGenerator<unknown>} */
    const listing = (method) => async function* () {
      yield* children[method]();
    };
    return handle(FileSystemDirectoryHandle, {
      kind: 'directory', name: part(files[0], depth), getFileHandle: child('file'), getDirectoryHandle: child('directory'), removeEntry: refuse,
      keys: listing('keys'), values: listing('values'), entries: listing('entries'), [Symbol.asyncIterator]: listing('entries'),
    });
  }

  /** @type {HTMLInputElement} */
  let field;
  /** @type {(settings: {multiple?: boolean, webkitdirectory?: boolean}) => Promise<File[]>} */
  const choose = (settings) => new Promise((resolve, reject) => {
    field = Object.assign(document.createElement('input'), { type: 'file', ...settings });
    field.onchange = (event) => resolve([.../** @type {HTMLInputElement} */ (event.target).files ?? []]);
    field.oncancel = () => reject(new DOMException('The user aborted a request.', 'AbortError'));
    field.click();
  });
  /** @type {Record<string, (options?: {multiple?: boolean}) => Promise<unknown>>} */
  const replacements = {
    showOpenFilePicker: async (options) => (await choose({ multiple: !!options?.multiple })).map(fileHandle),
    showDirectoryPicker: async () => folderHandle(await choose({ webkitdirectory: true }), 0),
  };
  for (const method of /** @type {const} */ (['showOpenFilePicker', 'showDirectoryPicker'])) {
    const own = /** @type {() => Promise<never>} */ (window[method]);
    window[method] = new Proxy(own, { apply: (_target, _self, args) => replacements[method](args[0]) });
    addEventListener(name, () => (window[method] = own), { once: true });
  }
}
