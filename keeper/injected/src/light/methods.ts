// The light engines' own methods. Their pointer and keyboard are unreliable, so input is sent as DOM events.

import { Refusal } from '../base/refusal';
import { ancestor, elementAt, focusedElement } from '../dom/tree';
import { placeOf } from '../dom/visibility';
import { focusField, setValue } from '../forms/fields';
import { frameElement } from '../input/frames';
import { reaches, surfacesOf } from '../input/hit-target';
import { arm, disarm } from '../input/pointer';
import { acted, records, trusted } from '../refs/records';
import { fieldFor, kindOf } from '../semantics/field-kinds';
import { isDisabled } from '../semantics/states';

let aimed = null;

// `direct` says that the engine's own hit test would send the pointer elsewhere.
function aimWithoutLayout(id, { enabled }) {
  const element = trusted(id);
  const [surface] = surfacesOf(element);
  if (!surface) throw new Refusal('hidden');
  if (enabled && isDisabled(element)) throw new Refusal('disabled');
  const box = surface.getBoundingClientRect();
  const [x, y] = [box.left + Math.min(box.width / 2, 2), box.top + Math.min(box.height / 2, 2)];
  const direct = window !== top || !reaches(elementAt(x, y), element);
  records.get(id).aimed = { surface: new WeakRef(surface), place: placeOf(surface), x, y, offset: null };
  aimed = { id, surface, direct };
  return { x, y, direct };
}

function armWithoutLayout(id) {
  const link = ancestor(trusted(id), (at) => at.localName === 'a' && at.hasAttribute('href'));
  if (link?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: link.href };
  const { form, type } = trusted(id);
  if (type === 'submit' && form?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: form.action };
  return aimed.direct ? null : arm(id, false);
}
const liftPointWithoutLayout = (frameId, x, y) => frameElement(frameId) && { x, y };

const BUTTON_NUMBERS = { left: 0, middle: 1, right: 2 };
const bubbling = { bubbles: true, cancelable: true, composed: true };

function sendMouse(type, details) {
  const Kind = type.startsWith('pointer') ? globalThis.PointerEvent ?? MouseEvent : MouseEvent;
  return aimed.surface.dispatchEvent(new Kind(type, { ...bubbling, ...details }));
}

const pointAt = () => ['pointerover', 'mouseover', 'pointermove', 'mousemove'].forEach((type) => sendMouse(type));

let directRefusal = null;

// The last look and the press happen in one turn, so the page cannot change between them.
function pressButton(name, down, count) {
  const details = { button: BUTTON_NUMBERS[name], detail: count };
  if (down && count === 1) {
    directRefusal = null;
    try {
      if (isDisabled(trusted(aimed.id))) throw new Refusal('disabled');
    } catch (error) {
      directRefusal = error.refusal;
    }
  }
  if (directRefusal) return;
  sendMouse(down ? 'pointerdown' : 'pointerup', details);
  if (sendMouse(down ? 'mousedown' : 'mouseup', details) && down) aimed.surface.focus?.();
  if (down) return;
  sendMouse({ left: 'click', middle: 'auxclick', right: 'contextmenu' }[name], details);
  if (name === 'left' && count === 2) sendMouse('dblclick', details);
}

function disarmWithoutLayout(mustHear) {
  if (!aimed?.direct) return disarm(mustHear);
  if (!directRefusal) acted(aimed.id);
  return directRefusal;
}

// Frameworks watch the element's own `value`, and would take a change through it for one of theirs.
const setUnwatched = (field, value) => Reflect.set(Object.getPrototypeOf(field), 'value', value, field);

function setValueWithoutLayout(id, value) {
  const field = fieldFor(trusted(id));
  const watcher = Object.getOwnPropertyDescriptor(field, 'value');
  delete field.value;
  try {
    return setValue(id, value);
  } finally {
    if (watcher) Object.defineProperty(field, 'value', watcher);
  }
}

function edit(text, inputType, deletesBack) {
  const field = focusedElement();
  const details = { ...bubbling, inputType, data: text || null };
  if (!field || kindOf(field) !== 'text' || field.readOnly) return;
  if (!field.dispatchEvent(new InputEvent('beforeinput', details))) return;
  if (field.isContentEditable) {
    field.textContent = (replacing === field ? '' : field.textContent) + text;
  } else {
    const end = field.selectionEnd ?? field.value.length;
    let start = replacing === field ? 0 : field.selectionStart ?? end;
    if (deletesBack && start === end) start -= [...field.value.slice(0, end)].at(-1)?.length ?? 0;
    const head = field.value.slice(0, start) + text;
    setUnwatched(field, head + (replacing === field ? '' : field.value.slice(end)));
    if (field.selectionStart != null) field.setSelectionRange(head.length, head.length);
  }
  replacing = null;
  field.dispatchEvent(new InputEvent('input', { ...details, cancelable: false }));
}

let replacing = null; // The field whose whole contents are selected.

function focusFieldWithoutLayout(id, caret) {
  const hadCaret = focusField(id, caret);
  const field = focusedElement();
  replacing = caret === 'all' ? field : null;
  if (caret === 'end' && field.selectionStart != null) field.setSelectionRange(field.value.length, field.value.length);
  return hadCaret;
}

const insertText = (text) => edit(text, 'insertText', false);

function pressKey(key, code, text, down) {
  const field = focusedElement() ?? document.body;
  if (!field.dispatchEvent(new KeyboardEvent(down ? 'keydown' : 'keyup', { ...bubbling, key, code })) || !down) return;
  if (key === 'Enter' && field.localName === 'input') field.form?.requestSubmit();
  else if (key === 'Backspace' || key === 'Delete') edit('', 'deleteContentBackward', key === 'Backspace');
  else if (text) edit(text.replace('\r', '\n'), 'insertText', false);
}

// A frame that is never seen, for reaching another origin's storage from the only page there is.
let visitor = null;
function visit(url) {
  visitor?.remove();
  if (!url) return;
  visitor = Object.assign(document.createElement('iframe'), { src: url });
  visitor.style.display = 'none';
  document.documentElement.append(visitor);
}

export const LIGHT_METHODS = {
  aim: aimWithoutLayout,
  arm: armWithoutLayout,
  pressButton,
  disarm: disarmWithoutLayout,
  setValue: setValueWithoutLayout,
  focusField: focusFieldWithoutLayout,
  pressKey,
  visit,
  liftPoint: liftPointWithoutLayout,
  pointAt,
  insertText,
};
