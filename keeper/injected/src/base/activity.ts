// Counts what a document does, so that an action can ask whether anything has changed or is pending.
// Nothing is patched. Timer and frame ids come from counters that all worlds share, so gaps in ours are the page's.

const MAX_RECORDS = 2000; // Between two looks. Then it stops listening, so that a busy page does not pay for it.
const MAX_ADDED = 200;
export const EVERY_MUTATION = { subtree: true, childList: true, attributes: true, characterData: true };
// What can change a snapshot with no mutation.
const STATE_EVENTS = ['focusin', 'focusout', 'pointerover', 'toggle', 'transitionend', 'animationend'];

interface Activity {
  layout: number; // What may move something, or make an observer run at the next frame.
  text: number; // Text that was written, or entered.
  state: number;
  timers: number;
  frames: number;
}

const counts = { layout: 0, text: 0, state: 0 };
const own = { timers: 0, frames: 0 };
let mayTrack = false;
let observer: MutationObserver | null = null;
let observed = new WeakSet<Node>();
let records = 0;
let added: Set<Element> | null = null;

export function ownTimeout(callback: () => void, ms = 0): number {
  own.timers++;
  return setTimeout(callback, ms);
}

export function ownFrame(callback: () => void): number {
  own.frames++;
  return requestAnimationFrame(callback);
}

function note(mutations: MutationRecord[]): void {
  for (const { type, addedNodes, removedNodes } of mutations) {
    let hasElements = type === 'attributes';
    for (const node of removedNodes) hasElements ||= node instanceof Element;
    for (const node of addedNodes) {
      if (!(node instanceof Element)) continue;
      hasElements = true;
      if (added && added.add(node).size > MAX_ADDED) added = null;
    }
    counts[hasElements ? 'layout' : 'text']++;
  }
  records += mutations.length;
  if (records <= MAX_RECORDS) return;
  observer!.disconnect();
  [observed, added] = [new WeakSet(), null];
}

// An observer does not see into shadow roots, so each is added as it is met.
export function observeRoot(root: Node): void {
  if (!observer || observed.has(root)) return;
  observed.add(root);
  observer.observe(root, EVERY_MUTATION);
}

// Only for Chromium. Without it, the page always counts as busy.
export function trackActivity(): void {
  mayTrack = true;
}

// At the first call, since the script may be made while the document is still being parsed.
export function startTracking(): void {
  if (observer || !mayTrack) return;
  observer = new MutationObserver(note);
  observeRoot(document);
  const count = (target: EventTarget | undefined, kind: keyof typeof counts, ...types: string[]) => {
    for (const type of types) target?.addEventListener(type, () => counts[kind]++, { capture: true, passive: true });
  };
  count(window, 'layout', 'scroll', 'resize');
  count((window as { navigation?: EventTarget }).navigation, 'layout', 'navigate');
  count(window, 'text', 'input');
  count(window, 'state', ...STATE_EVENTS);
}

export function activity(): Activity | null {
  if (!observer) return null;
  note(observer.takeRecords());
  if (!observed.has(document)) counts.layout++;
  records = 0;
  observeRoot(document);
  const [timer, frame] = [ownTimeout(() => {}), ownFrame(() => {})];
  clearTimeout(timer);
  cancelAnimationFrame(frame);
  return { ...counts, timers: timer - own.timers, frames: frame - own.frames };
}

export const noteStateChange = () => void counts.state++;
export const layoutChanges = () => activity()?.layout ?? null;
export const hasNoAddedElements = () => !!activity() && added?.size === 0;

// The elements that have come since the last call, or null if they are not known.
export function takeAddedElements(): Element[] | null {
  const found = activity() && added;
  added = new Set();
  return found && [...found];
}
