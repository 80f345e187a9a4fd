// What a person in the live view points at and types in, and the browser's own pickers, which no picture shows.

import { ActionError } from '../base/action-error';
import { normalizeWhiteSpace } from '../base/strings';
import type { Box, DomElement, ElementId, Matrix, Point } from '../base/types';
import { isListening } from '../dom/listeners';
import {
  ancestor,
  contains,
  elementAt,
  focusedElement,
  frameIds,
  isFrame,
  isPassword,
  parentOf,
  queryDeep,
  styleOf,
} from '../dom/tree';
import { readText } from '../forms/editors';
import { dispatchInputAndChange } from '../forms/fields';
import { pointInChildFrame, transformBox } from '../input/frames';
import { type Identified, identify } from '../refs/locate';
import { fieldOf } from '../refs/records';
import { type FieldKind, fieldFor, holdsSecret, kindOf } from '../semantics/field-kinds';
import { labelOf } from '../semantics/names';
import { isEditingHost, isWholeControl } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';

interface InputTarget extends Identified {
  kind: FieldKind;
  type: string;
  picker: boolean;
  multiline: boolean;
  checked: boolean | 'mixed' | null;
  offset?: Point; // In a canvas, where nothing but the point tells what was meant.
}

interface InFrame extends Partial<Point> {
  frame: string | null;
}

interface TextField extends Box {
  focused: boolean;
  password: boolean;
  inputMode: string;
  autocomplete: string;
}

const CLICK_MS = 10_000;
const MAX_FIELDS = 100;
const MAX_OPTIONS = 5000;
const INPUT_MODES: Record<string, string> = { email: 'email', number: 'decimal', tel: 'tel', url: 'url' };

function hasPicker(element: DomElement): boolean {
  if (isDisabled(element) || element.readOnly) return false;
  if (element.localName !== 'select') return kindOf(element) === 'direct' && element.type !== 'range';
  // A customizable select draws its list in the page.
  return !element.multiple && element.size! <= 1 && styleOf(element).appearance !== 'base-select';
}

function describeTarget(element: DomElement): InputTarget {
  // A password stays one after its "show" button has been pressed, if it was seen before that.
  for (const input of queryDeep('input')) isPassword(input);
  return {
    ...identify([element])[0],
    kind: kindOf(element),
    type: element.localName === 'input' ? element.type! : element.localName,
    picker: hasPicker(element),
    multiline: element.localName !== 'input' && kindOf(element) === 'text',
    checked: checkedState(element),
  };
}

// What a click there is meant for. Null on plain text and on the page's background.
function controlAround(hit: DomElement): DomElement | null {
  const hasHand = (at: DomElement | null) => !!at && styleOf(at).cursor === 'pointer';
  const reacts = (at: DomElement) =>
    at !== document.body &&
    at !== document.documentElement &&
    (isListening(at) || at.draggable || (hasHand(at) && !hasHand(parentOf(at))));
  const control =
    hit.closest('select') ??
    ancestor(hit, (at) => isWholeControl(at) || isEditingHost(at) || !!(at.localName === 'label' && at.control));
  if (control?.localName === 'label') return fieldFor(control);
  const reacting = ancestor(hit, reacts);
  // A listener that is far above serves many things, of which the one that was hit is meant.
  return control ?? (reacting && reacting.textContent.length > 100 ? hit : reacting);
}

// Just before a press. It keeps a picker's popup shut. Without `all`, it describes only a field that has one.
export function targetAt(x: number, y: number, all: boolean): InputTarget | InFrame | null {
  const hit = elementAt(x, y);
  if (!hit) return null;
  if (isFrame(hit)) return { frame: frameIds.get(hit) ?? null, ...pointInChildFrame(hit, x, y) };
  if (hasPicker(hit)) {
    addEventListener(hit.localName === 'select' ? 'mousedown' : 'click', (event) => event.preventDefault(), {
      capture: true,
      once: true,
      signal: AbortSignal.timeout(CLICK_MS),
    });
    return describeTarget(hit);
  }
  const control = all && controlAround(hit);
  if (!control) return null;
  const box = control.getBoundingClientRect();
  const offset = control.localName === 'canvas' ? { x: x - box.x, y: y - box.y } : undefined;
  return { ...describeTarget(control), picker: false, offset };
}

export function focusedTarget(all: boolean): InputTarget | InFrame | null {
  const element = focusedElement();
  if (!element || (element === document.body && !element.isContentEditable)) return null;
  if (isFrame(element)) return { frame: frameIds.get(element) ?? null };
  return all || hasPicker(element) ? describeTarget(element) : null;
}

export function describePicker(id: ElementId) {
  const field = fieldOf(id);
  field.focus({ preventScroll: true });
  const label = labelOf(field);
  if (field.localName !== 'select') {
    const { type, value, min, max, step } = field;
    return { kind: 'input', label, type, value, min, max, step };
  }
  const options = [...field.options!].slice(0, MAX_OPTIONS).map((option) => ({
    index: option.index,
    label: normalizeWhiteSpace(option.label),
    group: option.closest('optgroup')?.label ?? '',
    selected: option.selected,
    disabled: option.matches(':disabled'),
    hidden: styleOf(option).display === 'none',
  }));
  return { kind: 'select', label, options: options.filter((option) => !option.hidden) };
}

// By position, since options may share a label or a value. The label proves that the list has not changed.
export function chooseOption(id: ElementId, index: number, label: string): void {
  const field = fieldOf(id);
  const option = field.options![index];
  if (!field.isConnected || !option || normalizeWhiteSpace(option.label) !== label || option.matches(':disabled'))
    throw new ActionError('noOption', { wanted: label, options: [] });
  if (option.selected) return;
  option.selected = true;
  dispatchInputAndChange(field);
}

// A select's labels, or the one text of any other field. Reading an editor `whole` gives it the focus for a moment.
export function editedValue(id: ElementId, whole: boolean): { values: string[]; focused: boolean; secret: boolean } {
  const field = fieldOf(id);
  const text = () =>
    kindOf(field) === 'stepped' && field.localName !== 'input'
      ? (field.getAttribute('aria-valuenow') ?? '')
      : whole && field.localName !== 'input'
        ? readText(field).value
        : (field.value ?? field.innerText);
  return {
    values:
      field.localName === 'select'
        ? [...field.selectedOptions!].map((option) => normalizeWhiteSpace(option.label))
        : [text()],
    focused: contains(field, focusedElement()),
    secret: holdsSecret(field),
  };
}

// A phone shows its keyboard only during a tap, so the view has to know beforehand which taps are on a field.
export function textFields(matrix: Matrix): TextField[] {
  const focused = focusedElement();
  const fields: TextField[] = [];
  for (const field of queryDeep('input, textarea, [contenteditable]')) {
    if (kindOf(field) !== 'text' || field.readOnly || isDisabled(field) || fields.length === MAX_FIELDS) continue;
    const { x, y, width, height } = field.getBoundingClientRect();
    const [left, top] = [Math.max(x, 0), Math.max(y, 0)];
    const [right, bottom] = [Math.min(x + width, innerWidth), Math.min(y + height, innerHeight)];
    const hit = right > left && bottom > top ? elementAt((left + right) / 2, (top + bottom) / 2) : null;
    if (field !== focused && !(hit && (contains(field, hit) || hit.closest('label')?.control === field))) continue;
    fields.push({
      ...transformBox(matrix, { x, y, width, height }),
      focused: field === focused,
      password: isPassword(field),
      inputMode: field.inputMode || INPUT_MODES[field.type ?? ''] || 'text',
      autocomplete: field.getAttribute('autocomplete') ?? '',
    });
  }
  return fields;
}
