// Brings up to date a document that an outdated seed-storage.js filled. Returns whether it was one.
// What the page has written since stays. What it removed does not: it was looking at an older value.
/**
 * @param {[pairs: [string, string][], replace: boolean]} latest
 * @param {string} mark
 * @param {(pairs: [string, string][] | null) => [string, string][]} replaceStorage
 */
([pairs, replace], mark, replaceStorage) => {
  const start = Reflect.get(globalThis, mark);
  Reflect.deleteProperty(globalThis, mark);
  if (!start || !(start.seeded || replace)) return false;
  const [started, wanted, now] = [new Map(start.started), new Map(pairs), new Map(replaceStorage(null))];
  const outdated = [...new Set([...started.keys(), ...wanted.keys()])].filter((name) => started.get(name) !== wanted.get(name));
  for (const name of outdated) {
    if (now.has(name) && now.get(name) !== started.get(name)) continue;
    const value = wanted.get(name);
    if (value === undefined) now.delete(name);
    else now.set(name, value);
  }
  if (outdated.length) replaceStorage([...now]);
  return outdated.length > 0;
}
