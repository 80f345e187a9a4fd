// Replaces localStorage if pairs are given, and returns what it holds.
// Text with half a surrogate pair goes both ways in the form of registry.journal.storable.
(pairs) => {
  const mark = '\0utf16:';
  const unpack = (text) => (text.startsWith(mark) ? text.slice(mark.length).replace(/.{4}/g, (hex) => String.fromCharCode(parseInt(hex, 16))) : text);
  const pack = (text) => (text.isWellFormed?.() !== false ? text : mark + text.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0')).join(''));
  try {
    if (pairs) {
      // Not clear(), which the site's open tabs would read as a logout.
      const wanted = new Map(pairs);
      for (const name of Object.keys(localStorage)) if (!wanted.has(name)) localStorage.removeItem(name);
      for (const [name, value] of wanted) try { localStorage.setItem(name, unpack(value)); } catch {} // Over quota: the caller reads back.
    }
    const names = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index));
    return names.map((name) => [name, pack(localStorage.getItem(name))]);
  } catch {
    return []; // The browser denies this frame any storage.
  }
}
