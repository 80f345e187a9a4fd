// Watches a paste. A desktop's clipboard is shared, so one that brings other text than was meant is kept from the page.

interface PasteWatch {
  stop: AbortController;
  outcome?: 'pasted' | 'foreign';
  lastKey?: KeyboardEvent;
}

let pasting: PasteWatch | null = null;

export function expectPaste(wanted: string): void {
  pasteOutcome();
  const watch: PasteWatch = { stop: new AbortController() };
  pasting = watch;
  const options = { capture: true, signal: watch.stop.signal };
  addEventListener('keydown', (event) => (watch.lastKey = event), options);
  addEventListener(
    'paste',
    (event) => {
      if (!event.isTrusted) return;
      watch.outcome =
        event.clipboardData!.getData('text/plain').replace(/\r\n?/g, '\n') === wanted ? 'pasted' : 'foreign';
      if (watch.outcome === 'pasted') return;
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    options,
  );
}

// `unseen` if the page keeps its events from other listeners.
export function pasteOutcome(): 'pasted' | 'foreign' | 'blocked' | 'unseen' {
  const { stop, outcome, lastKey } = pasting ?? {};
  pasting = null;
  stop?.abort();
  return outcome ?? (lastKey?.defaultPrevented ? 'blocked' : 'unseen');
}
