// The light engines' own methods. Their pointer and keyboard are unreliable, so input is sent as DOM events.

import { ActionError } from '../base/action-error';
import type { DomElement, ElementId } from '../base/types';
import { ancestor, elementAt, focusedElement } from '../dom/tree';
import { boxKey } from '../dom/visibility';
import { type Caret, focusField, setValue } from '../forms/fields';
import { secretInserter } from '../forms/secrets';
import { frameElement } from '../input/frames';
import { clickSurfacesOf, hitsTarget } from '../input/hit-target';
import { type ClickPointOptions, startHitTargetCheck, stopHitTargetCheck } from '../input/pointer';
import { markActedOn, recordOf, resolveRef } from '../refs/records';
import { fieldFor, kindOf } from '../semantics/field-kinds';
import { isDisabled } from '../semantics/states';

let clickTarget: { id: ElementId; surface: DomElement; direct: boolean }; // Set by `findClickPoint`, which comes first.

// `direct` says that the engine's own hit test would send the pointer elsewhere.
function findClickPointWithoutLayout(
  id: ElementId,
  { enabled }: ClickPointOptions,
): { x: number; y: number; direct: boolean } {
  const element = resolveRef(id);
  const [surface] = clickSurfacesOf(element);
  if (!surface) throw new ActionError('hidden');
  if (enabled && isDisabled(element)) throw new ActionError('disabled');
  const box = surface.getBoundingClientRect();
  const [x, y] = [box.left + Math.min(box.width / 2, 2), box.top + Math.min(box.height / 2, 2)];
  const direct = window !== top || !hitsTarget(elementAt(x, y), element);
  recordOf(id).clickTarget = { surface: new WeakRef(surface), place: boxKey(surface), x, y, offset: null };
  clickTarget = { id, surface, direct };
  return { x, y, direct };
}

function startHitTargetCheckWithoutLayout(id: ElementId) {
  const link = ancestor(resolveRef(id), (at) => at.localName === 'a' && at.hasAttribute('href'));
  if (link?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: link.href };
  const { form, type } = resolveRef(id);
  if (type === 'submit' && form?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: form.action };
  return clickTarget.direct ? null : startHitTargetCheck(id, false);
}
const pointInParentFrameWithoutLayout = (frameId: string, x: number, y: number) => frameElement(frameId) && { x, y };

const BUTTON_NUMBERS = { left: 0, middle: 1, right: 2 };
const bubbling = { bubbles: true, cancelable: true, composed: true };

function sendMouse(type: string, details?: MouseEventInit): boolean {
  const Kind = type.startsWith('pointer') ? (globalThis.PointerEvent ?? MouseEvent) : MouseEvent;
  return clickTarget.surface.dispatchEvent(new Kind(type, { ...bubbling, ...details }));
}

const dispatchHover = () => {
  for (const type of ['pointerover', 'mouseover', 'pointermove', 'mousemove']) sendMouse(type);
};

let directFailure: ActionError | null = null;

// The last look and the press happen in one turn, so the page cannot change between them.
function dispatchButton(name: keyof typeof BUTTON_NUMBERS, down: boolean, count: number): void {
  const details = { button: BUTTON_NUMBERS[name], detail: count };
  if (down && count === 1) {
    directFailure = null;
    try {
      if (isDisabled(resolveRef(clickTarget.id))) throw new ActionError('disabled');
    } catch (error) {
      directFailure = error as ActionError;
    }
  }
  if (directFailure) return;
  sendMouse(down ? 'pointerdown' : 'pointerup', details);
  if (sendMouse(down ? 'mousedown' : 'mouseup', details) && down) clickTarget.surface.focus?.();
  if (down) return;
  sendMouse({ left: 'click', middle: 'auxclick', right: 'contextmenu' }[name], details);
  if (name === 'left' && count === 2) sendMouse('dblclick', details);
}

function stopHitTargetCheckWithoutLayout(mustArrive: boolean): ActionError | null {
  if (!clickTarget?.direct) return stopHitTargetCheck(mustArrive);
  if (!directFailure) markActedOn(clickTarget.id);
  return directFailure;
}

// Frameworks watch the element's own `value`, and would take a change through it for one of theirs.
const setNativeValue = (field: DomElement, value: string) =>
  Reflect.set(Object.getPrototypeOf(field), 'value', value, field);

function setValueWithoutLayout(id: ElementId, value: string): string {
  const field = fieldFor(resolveRef(id));
  const watcher = Object.getOwnPropertyDescriptor(field, 'value');
  delete field.value;
  try {
    return setValue(id, value);
  } finally {
    if (watcher) Object.defineProperty(field, 'value', watcher);
  }
}

function editText(text: string, inputType: string, deletesBack: boolean): void {
  const field = focusedElement();
  const details = { ...bubbling, inputType, data: text || null };
  if (!field || kindOf(field) !== 'text' || field.readOnly) return;
  if (!field.dispatchEvent(new InputEvent('beforeinput', details))) return;
  if (field.isContentEditable) {
    field.textContent = (replacing === field ? '' : field.textContent) + text;
  } else {
    const end = field.selectionEnd ?? field.value!.length;
    let start = replacing === field ? 0 : (field.selectionStart ?? end);
    if (deletesBack && start === end) start -= [...field.value!.slice(0, end)].at(-1)?.length ?? 0;
    const head = field.value!.slice(0, start) + text;
    setNativeValue(field, head + (replacing === field ? '' : field.value!.slice(end)));
    if (field.selectionStart != null) field.setSelectionRange!(head.length, head.length);
  }
  replacing = null;
  field.dispatchEvent(new InputEvent('input', { ...details, cancelable: false }));
}

let replacing: DomElement | null = null; // The field whose whole contents are selected.

function focusFieldWithoutLayout(id: ElementId, caret: Caret): boolean {
  const hadCaret = focusField(id, caret);
  const field = focusedElement();
  replacing = caret === 'all' ? field : null;
  if (caret === 'end' && field!.selectionStart != null)
    field!.setSelectionRange!(field!.value!.length, field!.value!.length);
  return hadCaret;
}

const insertText = (text: string) => editText(text, 'insertText', false);

function dispatchKey(key: string, code: string, text: string, down: boolean): void {
  const field: DomElement = focusedElement() ?? document.body;
  if (!field.dispatchEvent(new KeyboardEvent(down ? 'keydown' : 'keyup', { ...bubbling, key, code })) || !down) return;
  if (key === 'Enter' && field.localName === 'input') field.form?.requestSubmit();
  else if (key === 'Backspace' || key === 'Delete') editText('', 'deleteContentBackward', key === 'Backspace');
  else if (text) editText(text.replace('\r', '\n'), 'insertText', false);
}

// A frame that is never seen, for reaching another origin's storage from the only page there is.
let hiddenFrame: HTMLIFrameElement | null = null;
function loadHiddenFrame(url: string | null): void {
  hiddenFrame?.remove();
  if (!url) return;
  hiddenFrame = Object.assign(document.createElement('iframe'), { src: url });
  hiddenFrame.style.display = 'none';
  document.documentElement.append(hiddenFrame);
}

export const LIGHT_METHODS = {
  findClickPoint: findClickPointWithoutLayout,
  startHitTargetCheck: startHitTargetCheckWithoutLayout,
  dispatchButton,
  stopHitTargetCheck: stopHitTargetCheckWithoutLayout,
  setValue: setValueWithoutLayout,
  focusField: focusFieldWithoutLayout,
  dispatchKey,
  loadHiddenFrame,
  pointInParentFrame: pointInParentFrameWithoutLayout,
  dispatchHover,
  insertText,
  insertSecret: secretInserter((_field, text) => insertText(text)),
};
