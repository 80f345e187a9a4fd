// Counting the input events that reach this document. While the browser shows a prompt of its own, it drops all input
// and says nothing.

import type { ElementId, Offset } from '../base/types';
import { elementAt, focusedElement, hasOwnDocument, matchesIfKnown } from '../dom/tree';
import { records } from '../refs/records';
import { isTerminal } from '../semantics/custom-controls';

// Several of each, since a page may keep one kind from later listeners.
const COUNTED_EVENTS = {
  keys: ['keydown', 'keypress', 'beforeinput', 'keyup'],
  pointer: ['pointerover', 'pointermove', 'mousemove'],
  release: ['pointerup', 'mouseup', 'click', 'contextmenu', 'drop', 'dragend'],
};

type InputKind = keyof typeof COUNTED_EVENTS;

let inputCounter: { counts: Record<string, number>; note: (event: Event) => void } | null = null;

// False if the input would rightly go elsewhere: to a child's document, another frame or an open picker.
// Else it says if the receiver is something that cannot be read back.
export function startCountingInput(
  kind: InputKind,
  at?: ElementId | Offset | null,
): false | { unreadable: string | null } {
  stopCountingInput();
  const clickTarget = typeof at === 'number' ? records.get(at)?.clickTarget : undefined;
  const point: typeof at = clickTarget ? [clickTarget.x, clickTarget.y] : at;
  const receiver = kind === 'keys' ? focusedElement() : Array.isArray(point) ? elementAt(...point) : null;
  if (hasOwnDocument(receiver) || document.contentType === 'application/pdf') return false;
  if (kind === 'keys' && ((window !== top && !document.hasFocus()) || (receiver && matchesIfKnown(receiver, ':open'))))
    return false;
  const counts = Object.fromEntries(COUNTED_EVENTS[kind].map((type) => [type, 0]));
  const note = (event: Event) => (counts[event.type] += event.isTrusted ? 1 : 0);
  for (const type in counts) addEventListener(type, note, { capture: true, passive: true });
  inputCounter = { counts, note };
  const unreadable =
    kind === 'pointer' || !receiver
      ? null
      : kind === 'keys' && isTerminal(receiver)
        ? 'terminal'
        : receiver.localName === 'canvas' || clickTarget?.surface.deref()?.localName === 'canvas'
          ? 'canvas'
          : null;
  return { unreadable };
}

// How many keys, moves or releases arrived.
export function stopCountingInput(): number {
  const { counts = {}, note } = inputCounter ?? {};
  inputCounter = null;
  for (const type in counts) removeEventListener(type, note!, true);
  return Math.max(0, ...Object.values(counts));
}
