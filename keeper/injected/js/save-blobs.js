// Until it is called with false, a blob that the page goes to is downloaded instead: it would end with its document.
/** @param {boolean} on */
(on) => {
  globalThis.savingBlobs?.abort();
  if (!on) return;
  globalThis.savingBlobs = new AbortController();
  globalThis.navigation?.addEventListener('navigate', (event) => {
    const href = event.destination.url;
    if (!href.startsWith('blob:') || event.downloadRequest !== null) return;
    event.preventDefault();
    Object.assign(document.createElement('a'), { href, download: '' }).click();
  }, { signal: globalThis.savingBlobs.signal });
}
