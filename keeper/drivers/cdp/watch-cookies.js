// Runs in an isolated world of each document, and calls a binding when a script may have changed a cookie.
// It waits a turn: Chromium kills the renderer of a popup that asks for cookies while its document is being made.
if (/^https?:/.test(location.protocol)) setTimeout(() => {
  const report = () => globalThis.cookiesChanged?.(location.href);
  try {
    let last = document.cookie;
    if (last) report(); // The first scripts have run by now.
    if (globalThis.cookieStore) return cookieStore.addEventListener('change', report);
    // Plain http has no cookie store. Chromium answers from a cache until a cookie changes.
    if (location.protocol === 'http:') setInterval(() => last !== (last = document.cookie) && report(), 20);
  } catch {} // A sandboxed frame has no cookies.
});
