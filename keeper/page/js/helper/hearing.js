// Whether input reached this document. While the browser shows a prompt of its own, it drops all input and says nothing.

// Several of each, since a page may keep one kind from later listeners.
const HEARD_EVENTS = {
  keys: ['keydown', 'keypress', 'beforeinput', 'keyup'],
  pointer: ['pointerover', 'pointermove', 'mousemove', 'pointerdown', 'mousedown', 'click'],
};

let hearing = null;

const hasOwnDocument = (element) => /^(i?frame|embed|object)$/.test(element?.localName);

// False if the input would rightly go elsewhere: to a child's document, another frame or an open picker.
function listenFor(kind, at) {
  stopListening();
  const aimed = records.get(at)?.aimed;
  const receiver = kind === 'keys' ? focusedElement() : elementAt(...(aimed ? [aimed.x, aimed.y] : at));
  if (hasOwnDocument(receiver) || document.contentType === 'application/pdf') return false;
  if (kind === 'keys' && ((window !== top && !document.hasFocus()) || (receiver && matchesIfKnown(receiver, ':open')))) return false;
  const state = { heard: false, types: HEARD_EVENTS[kind], note: (event) => (state.heard ||= event.isTrusted) };
  for (const type of state.types) addEventListener(type, state.note, { capture: true, passive: true });
  hearing = state;
  return true;
}

function stopListening() {
  const state = hearing;
  hearing = null;
  for (const type of state?.types ?? []) removeEventListener(type, state.note, true);
  return !!state?.heard;
}
