// Form fields: getting one ready for input, and reading it back.

import { ActionError } from '../base/action-error';
import { foldCase, normalizeWhiteSpace } from '../base/strings';
import type { DomElement, ElementId } from '../base/types';
import { ancestor, contains, focusedElement, hidesValue, queryAll, rawNode, wrappersOf } from '../dom/tree';
import { hasBox } from '../dom/visibility';
import { observeText } from '../input/text-observer';
import { identify } from '../refs/locate';
import { elementOf, fieldOf, resolveRef } from '../refs/records';
import { customControlOf, editorSurface, isShown } from '../semantics/custom-controls';
import { type FieldKind, fieldFor, kindOf, segmentsOf } from '../semantics/field-kinds';
import { isComboboxLike, isEditingHost } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';
import { valueText, visibleText } from '../semantics/text';
import { type EditorKind, editorKind, isMacPlatform, readText } from './editors';

interface ValueRange {
  now: number | null;
  min: number | null;
  max: number | null;
}

interface FieldState {
  kind: FieldKind;
  type: string;
  value: string;
  whole: boolean; // False where the value is only what is drawn.
  editor: EditorKind | null;
  usesCanvas: boolean;
  completionStart: number | null;
  splitValues: string[] | null;
  range: (ValueRange & { typed: boolean; text: string; label: string | null }) | null;
  dropdown: boolean;
  selected: string[];
  files: number;
  multiple: boolean;
  checked: boolean | 'mixed' | null;
  password: boolean;
  readOnly: boolean;
  disabled: boolean;
  invalid: boolean;
  connected: boolean;
  command: 'Meta' | 'Control';
}

export type Caret = 'all' | 'end' | 'kept' | null;

const MAX_SPLIT_FIELDS = 12;

// A code may have a box for each character, and pass the focus on.
function splitValuesOf(field: DomElement): string[] | null {
  if (field.localName !== 'input' || field.value!.length > MAX_SPLIT_FIELDS) return null;
  const row = wrappersOf(field)
    .map((wrapper) => queryAll(wrapper, 'input').filter((box) => kindOf(box) === 'text' && isShown(box)))
    .find((boxes) => boxes.length > 1);
  return row && row.length <= MAX_SPLIT_FIELDS ? row.slice(row.indexOf(field)).map((box) => box.value!) : null;
}

const numberIn = (element: DomElement, name: string) =>
  element.hasAttribute(name) && Number.isFinite(+element.getAttribute(name)!) ? +element.getAttribute(name)! : null;
const rangeOf = (element: DomElement): ValueRange =>
  element.localName === 'input'
    ? { now: +element.value!, min: numberIn(element, 'min') ?? 0, max: numberIn(element, 'max') ?? 100 }
    : {
        now: numberIn(element, 'aria-valuenow'),
        min: numberIn(element, 'aria-valuemin'),
        max: numberIn(element, 'aria-valuemax'),
      };

// Reading an editor `whole` gives it the focus for a moment.
export function fieldState(id: ElementId, whole?: boolean): FieldState {
  const field = fieldOf(id);
  const kind = kindOf(field);
  const chosen = kind === 'select' ? [...field.selectedOptions!] : [];
  const text =
    kind === 'other'
      ? { value: normalizeWhiteSpace(visibleText(field, 1000)), whole: false }
      : whole
        ? readText(field)
        : { value: valueText(field), whole: true };
  const focused = focusedElement() === field;
  return {
    kind,
    ...text,
    editor: kind === 'text' ? editorKind(field) : null,
    usesCanvas: field.localName === 'canvas' || !!editorSurface(field)?.querySelector('canvas'),
    type: field.localName === 'input' ? field.type! : field.localName,
    // An autocomplete shows the rest of its guess selected.
    completionStart:
      focused && field.selectionStart! > 0 && field.selectionStart! < field.selectionEnd!
        ? field.selectionStart!
        : null,
    splitValues: whole && !focused ? splitValuesOf(field) : null,
    range:
      kind === 'stepped'
        ? {
            ...rangeOf(field),
            typed: field.isContentEditable,
            text: normalizeWhiteSpace(field.textContent),
            label: field.getAttribute('aria-valuetext'),
          }
        : null,
    dropdown: isComboboxLike(field) || isComboboxLike(elementOf(id)),
    selected: chosen.map((option) => option.value),
    files: field.files?.length ?? 0,
    multiple: field.multiple === true,
    checked: checkedState(field),
    password: hidesValue(field),
    readOnly: field.readOnly === true || field.getAttribute('aria-readonly') === 'true',
    disabled: isDisabled(field),
    invalid:
      (!!field.validationMessage && !field.validity!.valueMissing) ||
      [field, ...segmentsOf(field)].some((part) => part.getAttribute('aria-invalid') === 'true'),
    connected: field.isConnected,
    command: isMacPlatform() ? 'Meta' : 'Control',
  };
}

const editingHostOf = (field: DomElement) => ancestor(field, (at) => !at.isContentEditable || isEditingHost(at));

// `caret` is 'all' to select the contents, 'end' to add to them, 'kept' to leave that to the editor, or null.
// True if a caret was there before.
export function focusField(id: ElementId, caret: Caret): boolean {
  const element = resolveRef(id);
  const field =
    caret || element.localName === 'label' || editorSurface(fieldFor(element)) ? fieldFor(element) : element;
  if (isDisabled(field)) throw new ActionError('disabled');
  const host = editingHostOf(field);
  const hadCaret =
    focusedElement() === host ||
    !!editorSurface(field) ||
    (field.isContentEditable && contains(field, getSelection()!.anchorNode));
  const place = () => [field.value, field.selectionStart, field.selectionEnd].join();
  const unfocused = place();
  if (caret === 'all') observeText();
  host!.focus({ preventScroll: !!caret });
  if (focusedElement() !== host && !contains(host, focusedElement()))
    throw new ActionError(isShown(field) || hasBox(field) ? 'unfocusable' : 'hidden');
  if (!caret || caret === 'kept' || (caret === 'end' && hadCaret)) return hadCaret;
  // A mask shows a template, and its text goes in at the first gap.
  if (caret === 'end' && field.localName === 'input' && field.selectionStart !== null) {
    if (place() !== unfocused && field.selectionStart === field.selectionEnd && field.selectionStart! > 0) return false;
    const gap = /^[^\p{L}]*$/u.test(field.value!) ? field.value!.search(/_[^\d]*$/) : -1;
    if (gap >= 0) {
      field.setSelectionRange!(gap, gap);
      return false;
    }
  }
  if (field.isContentEditable) getSelection()!.selectAllChildren(rawNode(field));
  else field.select?.();
  if (caret === 'end' && kindOf(field) === 'text') {
    // Email and number fields have no setSelectionRange.
    if (field.isContentEditable) getSelection()!.collapseToEnd();
    else getSelection()!.modify('move', 'forward', 'documentboundary');
  }
  return hadCaret;
}

export const hasFocus = (id: ElementId) => contains(editingHostOf(fieldOf(id)), focusedElement());

export const dateSegments = (id: ElementId) =>
  identify(segmentsOf(fieldOf(id))).map((found) => ({ ...found, ...rangeOf(elementOf(found.id)) }));

// The line along which a slider's thumb moves, as offsets from the thumb's middle.
export function sliderTrack(id: ElementId): { vertical: boolean; ends: number[] } {
  const thumb = fieldOf(id);
  const box = (customControlOf(thumb) ?? thumb).getBoundingClientRect();
  const vertical = thumb.getAttribute('aria-orientation') === 'vertical';
  const [from, to, length] = vertical ? (['bottom', 'top', 'height'] as const) : (['left', 'right', 'width'] as const);
  const track =
    wrappersOf(thumb)
      .map((wrapper) => wrapper.getBoundingClientRect())
      .find((outer) => outer[length] > box[length] * 3) ?? box;
  return { vertical, ends: [track[from], track[to]].map((end) => end - (box[from] + box[to]) / 2) };
}

export function dispatchInputAndChange(field: DomElement): void {
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
}

export function setValue(id: ElementId, value: string): string {
  const field = fieldFor(resolveRef(id));
  const trial = field.cloneNode() as HTMLInputElement;
  trial.value = value;
  const fits =
    field.type === 'range'
      ? Number(trial.value) === Number(value) && value !== ''
      : field.type === 'color'
        ? trial.value === value.toLowerCase()
        : (trial.value === '') === (value === '');
  if (!fits) throw new ActionError('badValue', { type: field.type, min: field.min, max: field.max, step: field.step });
  field.focus({ preventScroll: true });
  field.value = value;
  dispatchInputAndChange(field);
  return trial.value;
}

export function selectOptions(id: ElementId, wanted: string[]): string[] {
  const field = fieldFor(resolveRef(id));
  const options = [...field.options!];
  const chosen = wanted.map((text) => {
    const tests: ((option: HTMLOptionElement) => boolean)[] = [
      (o) => o.value === text,
      (o) => normalizeWhiteSpace(o.label) === normalizeWhiteSpace(text),
      (o) => foldCase(o.label) === foldCase(text),
    ];
    const found = tests.map((test) => options.filter(test)).find((matches) => matches.length) ?? [];
    const listed = (some: HTMLOptionElement[]) =>
      some.slice(0, 30).map((option) => ({ value: option.value, label: option.label }));
    if (!found.length) throw new ActionError('noOption', { wanted: text, options: listed(options) });
    if (new Set(found.map((option) => option.value)).size > 1)
      throw new ActionError('ambiguousOption', { wanted: text, options: listed(found) });
    if (found[0].matches(':disabled')) throw new ActionError('disabledOption', { wanted: text });
    return found[0];
  });
  field.focus({ preventScroll: true });
  if (!field.multiple && chosen.length) chosen[0].selected = true;
  else for (const option of options) option.selected = chosen.includes(option);
  dispatchInputAndChange(field);
  return options.filter((option) => chosen.includes(option)).map((option) => option.value);
}
