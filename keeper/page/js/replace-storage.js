// Replaces localStorage if pairs are given, and returns what it holds.
(pairs) => {
  try {
    if (pairs) {
      // Not clear(), which the site's open tabs would read as a logout.
      const wanted = new Map(pairs);
      for (const name of Object.keys(localStorage)) if (!wanted.has(name)) localStorage.removeItem(name);
      for (const [name, value] of wanted) try { localStorage.setItem(name, value); } catch {} // Over quota: the caller reads back.
    }
    const names = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index));
    return names.map((name) => [name, localStorage.getItem(name)]);
  } catch {
    return []; // The browser denies this frame any storage.
  }
}
