// Form fields: getting one ready for input, and reading it back.

import { Refusal } from '../base/refusal';
import { folded, tidy } from '../base/strings';
import { ancestor, contains, focusedElement, isPassword, queryAll, unproxied, wrappersOf } from '../dom/tree';
import { hasBox } from '../dom/visibility';
import { watchText } from '../input/text-observer';
import { identify } from '../refs/locate';
import { fieldOf, records, trusted } from '../refs/records';
import { editorSurface, isShown, standInFor } from '../semantics/custom-controls';
import { fieldFor, kindOf, segmentsOf } from '../semantics/field-kinds';
import { isComboboxLike, isEditingHost } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';
import { valueOf, visibleText } from '../semantics/text';
import { claimsMac, editorKind, readText } from './editors';

const SPILLED_FIELDS = 12;

// A code may have a box for each character, and pass the focus on.
function spilledValue(field) {
  if (field.localName !== 'input' || field.value.length > SPILLED_FIELDS) return null;
  const row = wrappersOf(field).map((wrapper) => queryAll(wrapper, 'input').filter((box) => kindOf(box) === 'text' && isShown(box))).find((boxes) => boxes.length > 1);
  return row?.length <= SPILLED_FIELDS ? row.slice(row.indexOf(field)).map((box) => box.value) : null;
}

const numberIn = (element, name) => (element.hasAttribute(name) && Number.isFinite(+element.getAttribute(name)) ? +element.getAttribute(name) : null);
const rangeOf = (element) => (element.localName === 'input'
  ? { now: +element.value, min: numberIn(element, 'min') ?? 0, max: numberIn(element, 'max') ?? 100 }
  : { now: numberIn(element, 'aria-valuenow'), min: numberIn(element, 'aria-valuemin'), max: numberIn(element, 'aria-valuemax') });

// Reading an editor `whole` gives it the focus for a moment.
export function fieldState(id, whole) {
  const field = fieldOf(id);
  const kind = kindOf(field);
  const chosen = kind === 'select' ? [...field.selectedOptions] : [];
  const text = kind === 'other' ? { value: tidy(visibleText(field, 1000)), whole: false } : whole ? readText(field) : { value: valueOf(field), whole: true };
  const focused = focusedElement() === field;
  return {
    kind,
    ...text,
    editor: kind === 'text' ? editorKind(field) : null,
    painted: field.localName === 'canvas' || !!editorSurface(field)?.querySelector('canvas'),
    type: field.localName === 'input' ? field.type : field.localName,
    // An autocomplete shows the rest of its guess selected.
    guessedFrom: focused && field.selectionStart > 0 && field.selectionStart < field.selectionEnd ? field.selectionStart : null,
    spilled: whole && !focused ? spilledValue(field) : null,
    range: kind === 'stepped' ? { ...rangeOf(field), typed: field.isContentEditable, text: tidy(field.textContent), label: field.getAttribute('aria-valuetext') } : null,
    dropdown: isComboboxLike(field) || isComboboxLike(records.get(id).element.deref()),
    selected: chosen.map((option) => option.value),
    files: field.files?.length ?? 0,
    multiple: field.multiple === true,
    checked: checkedState(field),
    password: isPassword(field),
    readOnly: field.readOnly === true || field.getAttribute('aria-readonly') === 'true',
    disabled: isDisabled(field),
    invalid: (!!field.validationMessage && !field.validity.valueMissing) || [field, ...segmentsOf(field)].some((part) => part.getAttribute('aria-invalid') === 'true'),
    connected: field.isConnected,
    command: claimsMac() ? 'Meta' : 'Control',
  };
}

const editingHostOf = (field) => ancestor(field, (at) => !at.isContentEditable || isEditingHost(at));

// `caret` is 'all' to select the contents, 'end' to add to them, 'kept' to leave that to the editor, or null.
// True if a caret was there before.
export function focusField(id, caret) {
  const element = trusted(id);
  const field = caret || element.localName === 'label' || editorSurface(fieldFor(element)) ? fieldFor(element) : element;
  if (isDisabled(field)) throw new Refusal('disabled');
  const host = editingHostOf(field);
  const hadCaret = focusedElement() === host || !!editorSurface(field) || (field.isContentEditable && contains(field, getSelection().anchorNode));
  const place = () => [field.value, field.selectionStart, field.selectionEnd].join();
  const unfocused = place();
  if (caret === 'all') watchText();
  host.focus({ preventScroll: !!caret });
  if (focusedElement() !== host && !contains(host, focusedElement())) throw new Refusal(isShown(field) || hasBox(field) ? 'unfocusable' : 'hidden');
  if (!caret || caret === 'kept' || (caret === 'end' && hadCaret)) return hadCaret;
  // A mask shows a template, and its text goes in at the first gap.
  if (caret === 'end' && field.localName === 'input' && field.selectionStart !== null) {
    if (place() !== unfocused && field.selectionStart === field.selectionEnd && field.selectionStart > 0) return false;
    const gap = /^[^\p{L}]*$/u.test(field.value) ? field.value.search(/_[^\d]*$/) : -1;
    if (gap >= 0) return field.setSelectionRange(gap, gap) ?? false;
  }
  if (field.isContentEditable) getSelection().selectAllChildren(unproxied(field));
  else field.select?.();
  if (caret === 'end' && kindOf(field) === 'text') {
    // Email and number fields have no setSelectionRange.
    if (field.isContentEditable) getSelection().collapseToEnd();
    else getSelection().modify('move', 'forward', 'documentboundary');
  }
  return hadCaret;
}

export const hasFocus = (id) => contains(editingHostOf(fieldOf(id)), focusedElement());

export const segments = (id) => identify(segmentsOf(fieldOf(id))).map((found) => ({ ...found, ...rangeOf(records.get(found.id).element.deref()) }));

// The line along which a slider's thumb moves, as offsets from the thumb's middle.
export function sliderTrack(id) {
  const thumb = fieldOf(id);
  const box = (standInFor(thumb) ?? thumb).getBoundingClientRect();
  const vertical = thumb.getAttribute('aria-orientation') === 'vertical';
  const [from, to, length] = vertical ? ['bottom', 'top', 'height'] : ['left', 'right', 'width'];
  const track = wrappersOf(thumb).map((wrapper) => wrapper.getBoundingClientRect()).find((outer) => outer[length] > box[length] * 3) ?? box;
  return { vertical, ends: [track[from], track[to]].map((end) => end - (box[from] + box[to]) / 2) };
}

function announce(field) {
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
}

export function setValue(id, value) {
  const field = fieldFor(trusted(id));
  const trial = field.cloneNode();
  trial.value = value;
  const fits = field.type === 'range' ? Number(trial.value) === Number(value) && value !== ''
    : field.type === 'color' ? trial.value === value.toLowerCase() : (trial.value === '') === (value === '');
  if (!fits) throw new Refusal('badValue', { type: field.type, min: field.min, max: field.max, step: field.step });
  field.focus({ preventScroll: true });
  field.value = value;
  announce(field);
  return trial.value;
}

export function selectOptions(id, wanted) {
  const field = fieldFor(trusted(id));
  const options = [...field.options];
  const chosen = wanted.map((text) => {
    const tests = [(o) => o.value === text, (o) => tidy(o.label) === tidy(text), (o) => folded(o.label) === folded(text)];
    const found = tests.map((test) => options.filter(test)).find((matches) => matches.length) ?? [];
    const listed = (some) => some.slice(0, 30).map((option) => ({ value: option.value, label: option.label }));
    if (!found.length) throw new Refusal('noOption', { wanted: text, options: listed(options) });
    if (new Set(found.map((option) => option.value)).size > 1) throw new Refusal('twinOptions', { wanted: text, options: listed(found) });
    if (found[0].matches(':disabled')) throw new Refusal('disabledOption', { wanted: text });
    return found[0];
  });
  field.focus({ preventScroll: true });
  if (!field.multiple && chosen.length) chosen[0].selected = true;
  else for (const option of options) option.selected = chosen.includes(option);
  announce(field);
  return options.filter((option) => chosen.includes(option)).map((option) => option.value);
}
