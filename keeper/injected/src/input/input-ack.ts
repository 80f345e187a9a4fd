// Whether input reached this document. While the browser shows a prompt of its own, it drops all input and says nothing.

import { elementAt, focusedElement, hasOwnDocument, matchesIfKnown } from '../dom/tree';
import { records } from '../refs/records';
import { isTerminal } from '../semantics/custom-controls';

// Several of each, since a page may keep one kind from later listeners.
const HEARD_EVENTS = {
  keys: ['keydown', 'keypress', 'beforeinput', 'keyup'],
  pointer: ['pointerover', 'pointermove', 'mousemove'],
  release: ['pointerup', 'mouseup', 'click', 'contextmenu', 'drop', 'dragend'],
};

let hearing = null;

// False if the input would rightly go elsewhere: to a child's document, another frame or an open picker.
// Else it says if the receiver is something that cannot be read back.
export function listenFor(kind, at) {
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

// How many keys, moves or releases arrived.
export function stopListening() {
  const { counts = {}, note } = hearing ?? {};
  hearing = null;
  for (const type in counts) removeEventListener(type, note, true);
  return Math.max(0, ...Object.values(counts));
}
