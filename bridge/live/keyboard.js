// Keys and text. A field that cannot be seen has the focus, so that input methods and phones' keyboards work.

import { on, send } from './connection.js';
import { $ } from './dom.js';

export const keys = /** @type {HTMLInputElement} */ ($('keys'));
export const isPhone = matchMedia('(pointer: coarse)').matches;

/** @type {Map<string, string>} */
const held = new Map(); // By physical key, whose name changes if Shift is let go first.
let sent = ''; // What of the field's text the page already has.

// On a phone that would bring up the keyboard, which only a tap on a field should do.
export const focusPage = () => isPhone || keys.focus({ preventScroll: true });

export function forgetText() {
  keys.value = sent = '';
}

/** @param {string} key */
function pressKey(key) {
  if (send({ do: 'key', key, down: true })) send({ do: 'key', key, down: false });
}

function releaseAll() {
  for (const key of held.values()) send({ do: 'key', key, down: false });
  held.clear();
}

/** @param {KeyboardEvent} event */
function makesText({ key, altKey, isComposing, keyCode }, hasAltGraph = false) {
  // Dead keys, AltGr, Option and input methods make their text in the field, which is sent from there.
  if (isComposing || keyCode === 229 || /^(Dead|Process|Unidentified|AltGraph)$/.test(key)) return true;
  return key.length === 1 && (hasAltGraph || (altKey && !/[a-z\d]/i.test(key)));
}

keys.addEventListener('keydown', (event) => {
  if (!event.key) return; // Autofill sends such events.
  if (event.key === 'F6') {
    event.preventDefault();
    $('address').focus();
    return;
  }
  const isShortcut = event.ctrlKey || event.metaKey;
  const pastes = (isShortcut && event.key.toLowerCase() === 'v') || (event.shiftKey && event.key === 'Insert');
  if (pastes || makesText(event, event.getModifierState('AltGraph'))) return;
  event.preventDefault();
  const key = event.key === 'Meta' ? 'Control' : event.key; // Command on a Mac does what Control does on the server.
  if (key !== 'Shift') forgetText();
  if (send({ do: 'key', key, down: true })) held.set(event.code || event.key, key);
});

keys.addEventListener('keyup', (event) => {
  const key = held.get(event.code || event.key);
  if (held.delete(event.code || event.key)) send({ do: 'key', key, down: false });
  if (event.key === 'Meta') releaseAll(); // A Mac sends no keyup for what was pressed with Command.
});

/**
 * A phone's keyboard composes every word and may rewrite it, so the page is sent each difference as it comes.
 * @param {Event & {isComposing?: boolean}} event
 */
function sendText(event) {
  if (event.isComposing && !isPhone) return;
  const [before, now] = [[...sent], [...keys.value]];
  let same = 0;
  while (same < before.length && before[same] === now[same]) same++;
  for (const _ of before.slice(same)) pressKey('Backspace');
  if (same < now.length) send({ do: 'text', text: now.slice(same).join('') });
  sent = keys.value;
  if (!isPhone) forgetText();
}

keys.addEventListener('input', sendText);
keys.addEventListener('compositionend', sendText);
keys.addEventListener('beforeinput', ({ inputType }) => {
  if (inputType === 'deleteContentBackward' && !keys.value) pressKey('Backspace');
});
keys.addEventListener('blur', () => {
  releaseAll();
  forgetText();
});
on('live', forgetText);
