// Replaces the area's items if pairs are given, and returns what it holds.
// Text with half a surrogate pair goes both ways in the form of registry.journal.storable.
/**
 * @param {[string, string][] | null} pairs
 * @param {'localStorage' | 'sessionStorage'} area
 */
(pairs, area = 'localStorage') => {
  const mark = '\0utf16:';
  const unpack = (/** @type {string} */ text) => (text.startsWith(mark) ? text.slice(mark.length).replace(/.{4}/g, (hex) => String.fromCharCode(parseInt(hex, 16))) : text);
  const pack = (/** @type {string} */ text) => (text.isWellFormed?.() !== false ? text : mark + text.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0')).join(''));
  try {
    const store = globalThis[area];
    if (pairs) {
      // Not clear(), which the site's open tabs would read as a logout.
      const wanted = new Map(pairs);
      for (const name of Object.keys(store)) if (!wanted.has(name)) store.removeItem(name);
      for (const [name, value] of wanted) try { store.setItem(name, unpack(value)); } catch {} // Over quota: the caller reads back.
    }
    const names = Array.from({ length: store.length }, (_, index) => /** @type {string} */ (store.key(index)));
    return names.map((name) => [name, pack(/** @type {string} */ (store.getItem(name)))]);
  } catch {
    return []; // The browser denies this frame any storage.
  }
}
