// What is remembered during one call. It holds only until the page next runs.

const caches: Map<unknown, unknown>[] = [];

// A map that `clearCaches` empties.
export function callCache<Key, Value>(): Map<Key, Value> {
  const cache = new Map<Key, Value>();
  caches.push(cache);
  return cache;
}

export function clearCaches(): void {
  for (const cache of caches) cache.clear();
}
