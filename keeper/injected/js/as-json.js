// Any value as JSON text, which stops soon after `maxChars`.
// It runs among a page's globals, any of which the page may have replaced. So it is written in syntax alone: no JSON,
// Object, Array or String method, no iterator of an array, and kinds are told by the names that they inherit.
/**
 * @param {unknown} root
 * @param {number} maxChars
 */
(root, maxChars) => {
  /** @typedef {any} Value Whatever a page can make: it is probed, never trusted. */
  /** @typedef {{value: Value, parent?: Path}} Path */
  const CONTROLS = '\0\x01\x02\x03\x04\x05\x06\x07\b\t\n\v\f\r\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f';
  /** @type {Record<string, string | null>} */
  const escapes = { __proto__: null, '"': '\\"', '\\': '\\\\', '\n': '\\n', '\t': '\\t', '\r': '\\r' };
  /** @type {Value[]} */
  const plain = [{}, []];
  let json = '';

  /** @type {(control: string) => string} */
  function escapeControl(control) {
    let code = 0;
    while (CONTROLS[code] !== control) code++;
    return (escapes[control] = `\\u00${code >> 4}${'0123456789abcdef'[code & 15]}`);
  }

  /** @type {(text: string, limit?: number) => void} */
  function writeString(text, limit = maxChars) {
    let chunk = '"';
    for (let at = 0; at < text.length && at < limit; at++) {
      const char = text[at];
      if (char < '\ud800' || char > '\udfff') chunk += char < ' ' || char === '"' || char === '\\' ? (escapes[char] ?? escapeControl(char)) : char;
      else if (char < '\udc00' && text[at + 1] >= '\udc00' && text[at + 1] <= '\udfff') chunk += char + text[++at];
      else chunk += '\ufffd';
      // Reading a character makes one string of the chunk, which else keeps a node for each.
      if (chunk.length > 4096 && chunk[0]) {
        json += chunk;
        chunk = '';
      }
    }
    json += `${chunk}"`;
  }

  /** @type {(value: Value) => boolean} */
  const isLeftOut = (value) => value === undefined || typeof value === 'function';
  /** @type {(value: Value) => boolean} */
  const isNode = (value) => typeof value === 'object' && value !== null && 'cloneNode' in value && 'compareDocumentPosition' in value;

  /** @type {(items: Value, path: Path) => void} */
  function writeList(items, path) {
    json += '[';
    for (let at = 0; at < items.length && json.length <= maxChars; at++) {
      if (at) json += ',';
      write(items[at], path);
    }
    json += ']';
  }

  /** @type {(fields: Value, path: Path) => void} */
  function writeFields(fields, path) {
    let comma = '';
    json += '{';
    for (const key in fields) {
      if (isLeftOut(fields[key]) || json.length > maxChars) continue;
      json += comma;
      comma = ',';
      writeString(key);
      json += ':';
      write(fields[key], path);
    }
    json += '}';
  }

  /** @type {(value: Value, path: Path, converted?: boolean) => void} */
  function writeObject(value, path, converted) {
    if (value.window === value) return writeString('[Window]');
    if (isNode(value)) return writeString(value.outerHTML ?? value.textContent ?? value.nodeName, 500);
    // Old libraries give every array or object a toJSON, which returns text.
    const converts = !converted && typeof value.toJSON === 'function' && value.toJSON !== plain[0].toJSON && value.toJSON !== plain[1].toJSON;
    if (!converts && 'splice' in value && 'copyWithin' in value && typeof value.length === 'number') return writeList(value, path);
    const own = { __proto__: null, ...value };
    const inherits = (/** @type {string} */ name) => name in value && !(name in own);
    // biome-ignore lint/suspicious/noSelfCompare: a page can replace isNaN.
    if (inherits('getUTCDate')) return write(+value === +value ? value.toISOString() : null);
    if (inherits('size') && inherits('clear') && inherits('has') && (inherits('get') || inherits('add'))) {
      const isMap = inherits('get');
      /** @type {Value} */
      const copy = isMap ? { __proto__: null } : [];
      for (const entry of value) copy[isMap ? entry[0] : copy.length] = isMap ? entry[1] : entry;
      return (isMap ? writeFields : writeList)(copy, path);
    }
    if (inherits('charAt') || inherits('toFixed')) return write(value.valueOf(), path);
    if (converts) return write(value.toJSON(), path, true);
    if (typeof value.message === 'string' && (inherits('stack') || inherits('ABORT_ERR'))) {
      return writeString(value.message ? `${value.name}: ${value.message}` : `${value.name}`);
    }
    if (inherits('item') && inherits('length') && (!value.length || isNode(value[0]))) return writeList(value, path);
    return writeFields(own, path);
  }

  /** @type {(value: Value, path?: Path, converted?: boolean) => void} */
  function write(value, path, converted) {
    if (value === null || isLeftOut(value)) json += 'null';
    else if (typeof value === 'boolean' || (typeof value === 'number' && value - value === 0)) json += value;
    else if (typeof value === 'symbol') writeString(`Symbol(${value.description ?? ''})`);
    else if (typeof value !== 'object') writeString(`${value}`);
    else {
      let step = converted ? path?.parent : path;
      while (step && step.value !== value) step = step.parent;
      if (step) writeString('[Circular]');
      else writeObject(value, { value, parent: path }, converted);
    }
  }

  write(root);
  return json;
}
