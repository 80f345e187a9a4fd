(/** @type {{area: string, action: string, key: string | null, value: string}} */ { area, action, key, value }) => {
  // Returns what the area holds afterwards, or only `key`, so that the caller can check it.
  try {
    const store = area === 'local' ? localStorage : sessionStorage;
    const before = store.length;
    if (action === 'set') store.setItem(/** @type {string} */ (key), value);
    if (action === 'clear') key === null ? store.clear() : store.removeItem(key);
    const names = key === null ? Array.from({ length: store.length }, (_, index) => /** @type {string} */ (store.key(index))) : [key];
    const items = names.map((name) => [name, store.getItem(name)]).filter(([, held]) => held !== null);
    return { origin: location.origin, items, removed: before - store.length };
  } catch (error) {
    return { refusal: /** @type {Error} */ (error).name };
  }
}
