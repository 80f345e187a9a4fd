// The browser lets nobody answer showOpenFilePicker or showDirectoryPicker. So until an event called `name`, they open
// the chooser of a file field instead, and give read-only handles of what it got.
(name) => {
  if (!window.showOpenFilePicker) return;
  const refuse = async () => {
    throw new DOMException('The file is read-only.', 'NotAllowedError');
  };

  function handle(type, fields) {
    const state = async (options) => (options?.mode === 'readwrite' ? 'denied' : 'granted');
    const shared = { queryPermission: state, requestPermission: state, remove: refuse, async isSameEntry(other) { return other === this; } };
    return { __proto__: { __proto__: type.prototype, ...shared, ...fields } };
  }

  const fileHandle = (file) => handle(FileSystemFileHandle, { kind: 'file', name: file.name, getFile: async () => file, createWritable: refuse });

  function folderHandle(files, depth) {
    const part = (file, at) => file.webkitRelativePath.split('/')[at];
    const children = new Map();
    for (const file of files) {
      const child = part(file, depth + 1);
      if (part(file, depth + 2) === undefined) children.set(child, fileHandle(file));
      else if (!children.has(child)) children.set(child, folderHandle(files.filter((other) => part(other, depth + 1) === child), depth + 1));
    }
    const child = (kind) => async (wanted) => {
      if (children.get(wanted)?.kind === kind) return children.get(wanted);
      throw new DOMException('There is no such entry.', children.has(wanted) ? 'TypeMismatchError' : 'NotFoundError');
    };
    const listing = (method) => async function* () {
      yield* children[method]();
    };
    return handle(FileSystemDirectoryHandle, {
      kind: 'directory', name: part(files[0], depth), getFileHandle: child('file'), getDirectoryHandle: child('directory'), removeEntry: refuse,
      keys: listing('keys'), values: listing('values'), entries: listing('entries'), [Symbol.asyncIterator]: listing('entries'),
    });
  }

  let field;
  const choose = (settings) => new Promise((resolve, reject) => {
    field = Object.assign(document.createElement('input'), { type: 'file', ...settings });
    field.onchange = (event) => resolve([...event.target.files]);
    field.oncancel = () => reject(new DOMException('The user aborted a request.', 'AbortError'));
    field.click();
  });
  const standIns = {
    showOpenFilePicker: async (options) => (await choose({ multiple: !!options?.multiple })).map(fileHandle),
    showDirectoryPicker: async () => folderHandle(await choose({ webkitdirectory: true }), 0),
  };
  for (const method of ['showOpenFilePicker', 'showDirectoryPicker']) {
    const own = window[method];
    window[method] = new Proxy(own, { apply: (target, self, args) => standIns[method](args[0]) });
    addEventListener(name, () => (window[method] = own), { once: true });
  }
}
