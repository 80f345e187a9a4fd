// Replaces localStorage if pairs are given, and returns what it holds.
(pairs) => {
  try {
    if (pairs) {
      localStorage.clear();
      for (const [name, value] of pairs) localStorage.setItem(name, value);
    }
    const names = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index));
    return names.map((name) => [name, localStorage.getItem(name)]);
  } catch {
    return []; // The browser denies this frame any storage.
  }
}
