// Watches a paste. A desktop's clipboard is shared, so one that brings other text than was meant is kept from the page.

let pasting = null;

export function expectPaste(wanted) {
  pasteOutcome();
  const watch = pasting = { stop: new AbortController() };
  const options = { capture: true, signal: watch.stop.signal };
  addEventListener('keydown', (event) => (watch.lastKey = event), options);
  addEventListener('paste', (event) => {
    if (!event.isTrusted) return;
    watch.outcome = event.clipboardData.getData('text/plain').replace(/\r\n?/g, '\n') === wanted ? 'pasted' : 'foreign';
    if (watch.outcome === 'pasted') return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, options);
}

// `unseen` if the page keeps its events from other listeners.
export function pasteOutcome() {
  const { stop, outcome, lastKey } = pasting ?? {};
  pasting = null;
  stop?.abort();
  return outcome ?? (lastKey?.defaultPrevented ? 'blocked' : 'unseen');
}
