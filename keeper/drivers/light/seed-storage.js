// Runs before each document's own scripts, and leaves what the document started with under `mark`, for repair-storage.js.
/**
 * @param {[origin: string, pairs: [string, string][], replace: boolean][]} stored
 * @param {string} mark
 * @param {(pairs: [string, string][] | null) => [string, string][]} replaceStorage
 */
(stored, mark, replaceStorage) => {
  const [, pairs, replace] = stored.find(([origin]) => origin === location.origin) ?? [];
  const seeded = replace || !replaceStorage(null).length;
  const started = replaceStorage((seeded && pairs) || null);
  Object.defineProperty(globalThis, mark, { value: { seeded, started }, configurable: true });
}
