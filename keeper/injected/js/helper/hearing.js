// Whether input reached this document. While the browser shows a prompt of its own, it drops all input and says nothing.

// Several of each, since a page may keep one kind from later listeners.
const HEARD_EVENTS = {
  keys: ['keydown', 'keypress', 'beforeinput', 'keyup'],
  pointer: ['pointerover', 'pointermove', 'mousemove'],
  release: ['pointerup', 'mouseup', 'click', 'contextmenu', 'drop', 'dragend'],
};

let hearing = null;

const hasOwnDocument = (element) => /^(i?frame|embed|object)$/.test(element?.localName);

// False if the input would rightly go elsewhere: to a child's document, another frame or an open picker.
// Else it says if the receiver is something that cannot be read back.
function listenFor(kind, at) {
  stopListening();
  const aimed = records.get(at)?.aimed;
  const point = aimed ? [aimed.x, aimed.y] : at;
  const receiver = kind === 'keys' ? focusedElement() : Array.isArray(point) && elementAt(...point);
  if (hasOwnDocument(receiver) || document.contentType === 'application/pdf') return false;
  if (kind === 'keys' && ((window !== top && !document.hasFocus()) || (receiver && matchesIfKnown(receiver, ':open')))) return false;
  const counts = Object.fromEntries(HEARD_EVENTS[kind].map((type) => [type, 0]));
  const note = (event) => (counts[event.type] += event.isTrusted);
  for (const type in counts) addEventListener(type, note, { capture: true, passive: true });
  hearing = { counts, note };
  const unreadable = kind === 'pointer' || !receiver ? null : kind === 'keys' && isTerminal(receiver) ? 'terminal' : receiver.localName === 'canvas' || aimed?.surface.deref()?.localName === 'canvas' ? 'canvas' : null;
  return { unreadable };
}

const WATCH_MS = 60000; // In case nobody asks.
let written = null;

// A field may pass its keys on, and the page then shows them somewhere else.
function watchText() {
  written?.observer.disconnect();
  const nodes = new Set();
  const note = (changes) => changes.forEach(({ type, target, addedNodes }) => (type === 'characterData' ? [target] : addedNodes).forEach((node) => nodes.add(node)));
  const observer = new MutationObserver(note);
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  written = { observer, nodes };
  setTimeout(() => (observer.disconnect(), nodes.clear()), WATCH_MS);
}

// What has been written since, outside alerts.
function writtenText() {
  const { observer, nodes = [] } = written ?? {};
  observer?.disconnect();
  written = null;
  const holders = new Set([...nodes].filter((node) => unclobbered(node).isConnected).map((node) => (isText(node) ? parentOf(node) : unclobbered(node))));
  const shown = [...holders].filter((holder) => holder && isElement(holder) && isVisible(holder) && !holder.closest('[role=alert]'));
  return shown.slice(0, 200).map((holder) => tidy(visibleText(holder, 5000))).join('\n');
}

// How many keys, moves or releases arrived.
function stopListening() {
  const { counts = {}, note } = hearing ?? {};
  hearing = null;
  for (const type in counts) removeEventListener(type, note, true);
  return Math.max(0, ...Object.values(counts));
}
