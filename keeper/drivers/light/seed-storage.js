// Runs before each document's own scripts. `stored` is [origin, pairs, replace] for every origin that has a login.
/** @param {[origin: string, pairs: [string, string][], replace: boolean][]} stored */
(stored) => {
  const [, pairs, replace] = stored.find(([origin]) => origin === location.origin) ?? [];
  if (!pairs || (localStorage.length && !replace)) return;
  localStorage.clear();
  for (const [name, value] of pairs) localStorage.setItem(name, value);
}
