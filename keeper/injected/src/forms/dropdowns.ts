// Scripted dropdowns: choosing an option, and checking that the control holds it.

import { clearCaches } from '../base/cache';
import { nextFrame } from '../base/scheduling';
import type { DomElement, ElementId } from '../base/types';
import { isListening } from '../dom/listeners';
import {
  ancestor,
  contains,
  contentRoot,
  focusedElement,
  parentElementOf,
  parentOf,
  queryAll,
  styleOf,
  wrappersOf,
} from '../dom/tree';
import { gapBetween, isOutOfFlow, visiblePart } from '../dom/visibility';
import { type Identified, identify } from '../refs/locate';
import { currentRow, markActedOn, recordOf, resolveRef } from '../refs/records';
import { partKey, rowTextParts } from '../refs/rows';
import {
  backingSelect,
  comboboxesIn,
  controlFrame,
  dropdownFor,
  isHiddenSelect,
  isShown,
} from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor, kindOf } from '../semantics/field-kinds';
import { isComboboxLike, isControl, roleOf } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';
import {
  ariaOptions,
  type Choice,
  isAmong,
  LIST_ROLES,
  linesOf,
  matchingOptions,
  NEAR_PIXELS,
  OPTION_ROLES,
  optionKey,
  optionLabel,
  optionTexts,
  type Popup,
  plainOptions,
  popupOf,
  shownIn,
} from './dropdown-popup';

interface Dropdown extends Identified {
  opens: boolean;
  suggestions: { value: string; label: string }[] | null;
}

// The last three are there when exactly one option matches.
interface OptionSearch {
  open: boolean;
  options: { label: string }[];
  matches: number;
  scrolls: boolean;
  searchable: boolean;
  option?: Identified;
  ticked?: boolean;
  disabled?: boolean;
}

interface ChoiceState {
  state: 'selected' | 'other' | 'changed' | 'unchanged';
  open: boolean;
  inDialog: boolean;
  gone: boolean;
  showsValue: boolean;
}

const SCROLL_MS = 500;

let choice: Choice; // Set by `beginChoice`, which Python calls before the rest.
const isSearchField = (field: DomElement) =>
  /^(input|textarea)$/.test(field.localName) &&
  kindOf(field) === 'text' &&
  !field.readOnly &&
  field.getAttribute('inputmode') !== 'none' &&
  field.getAttribute('aria-readonly') !== 'true' &&
  isShown(field);

// A label, a wrapper or a hidden <select> stands for its dropdown. Null for a <select> that can be used as it is.
export function describeDropdown(id: ElementId): Dropdown | null {
  const element = resolveRef(id);
  const field = fieldFor(element);
  const isDropdown = (at: DomElement) =>
    at.localName !== 'select' && (isComboboxLike(at) || LIST_ROLES.has(roleOf(at)));
  const inside = isDropdown(element) ? [element] : comboboxesIn(element);
  const control =
    inside.length === 1
      ? inside[0]
      : field.localName !== 'select'
        ? (ancestor(field, (at) => at === field && isControl(at)) ?? element)
        : isHiddenSelect(field)
          ? (dropdownFor(field) ?? (field === element ? null : element))
          : null;
  if (!control) return null;
  // Pressing an ordinary button to see whether a list opens might send a form.
  const opens =
    isDropdown(control) ||
    control.hasAttribute('aria-expanded') ||
    !!backingSelect(control) ||
    (kindOf(control) === 'text' && control.localName === 'input') ||
    (roleOf(control) === 'generic' &&
      (control.tabIndex >= 0 || isListening(control) || styleOf(control).cursor === 'pointer'));
  return {
    ...identify([control])[0],
    opens,
    suggestions: control.list ? [...control.list.options].map(({ value, label }) => ({ value, label })) : null,
  };
}

export function beginChoice(id: ElementId): { isList: boolean; text: string | null } {
  const control = resolveRef(id);
  const isList = LIST_ROLES.has(roleOf(control)) && !isComboboxLike(control);
  const before = shownIn(contentRoot());
  const box = controlFrame(control);
  const hidden = new Map(hiddenInputsBeside(box).map((input) => [input, input.value!]));
  const text = control.localName === 'input' ? control.value! : null;
  choice = {
    control,
    isList,
    before,
    closed: before,
    box,
    select: backingSelect(control),
    hidden,
    text,
    typed: false,
    chosen: new Map(),
  };
  return { isList, text };
}

const hiddenInputsBeside = (box: DomElement) =>
  [box, ...wrappersOf(box).slice(0, 2)]
    .filter((at) => comboboxesIn(at).length < 2)
    .flatMap((at) => queryAll(at, 'input[type=hidden]'));

// The values in a hidden input that is evidently the list's own: its only one, holding nothing but its options' values.
function sentValues(item: DomElement): string[] | null {
  const [field, ...more] = choice.hidden.keys();
  const values = field?.value?.split(',').filter(Boolean) ?? [];
  const known = (value: string) =>
    queryAll(parentOf(item)!, '[data-value]').some((each) => each.getAttribute('data-value') === value);
  return values.length && !more.length && item.isConnected && item.hasAttribute('data-value') && values.every(known)
    ? values
    : null;
}

// In a list without roles, a line of text may be only part of its item.
function itemOf(option: DomElement): DomElement {
  const outer = OPTION_ROLES.has(roleOf(option))
    ? null
    : wrappersOf(option)
        .slice(0, 2)
        .find((at) => at.matches('[data-value], a, li') && !contains(at, choice.control));
  return option.hasAttribute('data-value') ? option : (outer ?? option);
}

// Some lists mark the option under the keyboard's cursor as selected.
function isOptionSelected(option: DomElement): boolean {
  const keys = optionTexts(option).map(optionKey);
  const backed = [...(choice.select?.options ?? [])].find((each) => keys.includes(optionKey(each.label)));
  if (backed) return backed.selected;
  const item = itemOf(option);
  if (sentValues(item)) return sentValues(item)!.includes(item.getAttribute('data-value')!);
  if (checkedState(option) === true || item.querySelector(':checked') || item.classList.contains('checked'))
    return true;
  return option.getAttribute('aria-selected') === 'true' && (choice.isList || isOneOfMany(option) || wasShown(option));
}

const isUnderCursor = ({ id }: DomElement) =>
  !!id && [choice.control, focusedElement()].some((each) => each?.getAttribute('aria-activedescendant') === id);

// The control's input held it from the start, and not as a search. Another click might take it out.
const wasShown = (option: DomElement) =>
  !!choice.text &&
  optionKey(choice.text) === optionKey(optionLabel(option)) &&
  (choice.control.readOnly || !(isUnderCursor(option) || choice.searched));

function isOneOfMany(option: DomElement): boolean {
  if ((parentElementOf(option)?.querySelectorAll(':scope > [aria-selected=true]').length ?? 0) > 1) return true;
  return (
    !!ancestor(option, (at) => at.getAttribute('aria-multiselectable') === 'true') &&
    !(isUnderCursor(option) && choice.searched)
  );
}

function searchFieldOf(popup: Popup | null): DomElement | undefined {
  const { control, box } = choice;
  const fields = [
    control,
    ...(popup && !choice.isList
      ? [box, popup.root, ancestor(popup.root, (at) => isAmong(choice.closed, parentOf(at)))]
      : [box]
    ).flatMap((root) => (root ? queryAll(root, 'input, textarea') : [])),
  ];
  return fields.find((field) => field === focusedElement() && isSearchField(field)) ?? fields.find(isSearchField);
}

function listScroller({ root, options }: Popup): DomElement | null {
  const scrolls = (at: DomElement) =>
    at.scrollHeight > at.clientHeight + 1 &&
    styleOf(at).overflowY !== 'visible' &&
    at !== document.body &&
    at !== document.documentElement;
  const found = options.length && ancestor(parentOf(options[0]), scrolls);
  return found && (contains(root, found) || !contains(found, choice.control)) ? found : null;
}

// Some controls never change `aria-expanded`, so it counts only once it has been seen true.
const noteExpanded = () => (choice.saysExpanded ||= choice.control.getAttribute('aria-expanded') === 'true');
const hasCollapsed = () => noteExpanded() && choice.control.getAttribute('aria-expanded') === 'false';

export function findOption(_id: ElementId, wanted: string, loosely: boolean): OptionSearch {
  const popup = popupOf(choice);
  noteExpanded();
  const matches = popup ? matchingOptions(choice, popup.options, wanted, loosely) : [];
  const search = searchFieldOf(popup);
  const answer = {
    open: !!popup,
    options: (matches.length > 1 ? matches : (popup?.options ?? []))
      .slice(0, 30)
      .map((option) => ({ label: optionLabel(option) })),
    matches: matches.length,
    scrolls: !!popup && !!listScroller(popup),
    searchable: !!search,
  };
  if (matches.length !== 1) return answer;
  const [option] = matches;
  choice.chosen.set(wanted, {
    option,
    label: optionLabel(option),
    lines: linesOf(option),
    others: popup!.options.filter((other) => other !== option).map(optionLabel),
  });
  return { ...answer, option: identify([option])[0], ticked: isOptionSelected(option), disabled: isDisabled(option) };
}

export function focusSearch(): boolean {
  const search = searchFieldOf(popupOf(choice));
  search?.focus({ preventScroll: true });
  search?.select?.();
  choice.searched = !!search;
  choice.typed ||= search === choice.control;
  return !!search && search === focusedElement();
}

// A virtualised list draws only the rows in view. True once the option is drawn, and null if there is more to see.
export async function scrollToOption(_id: ElementId, wanted: string, fromTop: boolean): Promise<boolean | null> {
  const popup = popupOf(choice);
  const scroller = popup && listScroller(popup);
  if (!scroller) return false;
  if (fromTop) scroller.scrollTo({ top: 0, behavior: 'instant' });
  const drawn = () =>
    (popup.options.some((option) => OPTION_ROLES.has(roleOf(option))) ? ariaOptions : plainOptions)(popup.root);
  for (const end = performance.now() + SCROLL_MS; performance.now() < end; ) {
    const view = () => scroller.getBoundingClientRect();
    const reach = (options: DomElement[]) =>
      Math.max(...options.map((option) => option.getBoundingClientRect().bottom)) - view().top;
    let options: DomElement[] | undefined;
    for (let frames = 0; frames < 6 && !(options && reach(options) >= scroller.clientHeight - 20); frames++) {
      await nextFrame();
      clearCaches();
      options = drawn();
    }
    if (matchingOptions(choice, options!, wanted, false).length) return true;
    const top = scroller.scrollTop;
    const drawnOnFrom = options!
      .map((option) => option.getBoundingClientRect())
      .sort((one, other) => one.top - other.top)
      .reduce(
        (bottom, row) => (row.top - bottom < scroller.clientHeight / 2 ? Math.max(bottom, row.bottom) : bottom),
        view().top,
      );
    scroller.scrollBy({ top: Math.max(drawnOnFrom - view().top - 10, scroller.clientHeight / 2), behavior: 'instant' });
    if (scroller.scrollTop === top) return false;
  }
  return null;
}

// 'selected', 'other' where it shows another option, 'changed' where it shows something else, or 'unchanged'.
export function choiceState(_id: ElementId, wanted: string): ChoiceState {
  const { control, box, select, before, isList, typed, text } = choice;
  const { option, label = wanted, lines = [], others = [] } = choice.chosen.get(wanted) ?? {};
  const names = [label, wanted, ...lines.slice(0, 1)].map(optionKey).filter(Boolean);
  const isIt = (shown: string) => [shown, ...shown.split(/[,;:] /)].some((part) => names.includes(optionKey(part)));
  const popup = control.isConnected ? popupOf(choice) : null;
  const ticked = [option, ...(popup ? matchingOptions(choice, popup.options, label, false) : [])].some(
    (each) => each?.isConnected && isOptionSelected(each),
  );
  // A control with many values may show only their number once its list has gone.
  if (option?.isConnected) choice.chosen.get(wanted)!.amongMany = ticked && isOneOfMany(option);
  const isDrawn =
    !!popup &&
    !isList &&
    (popup.options.some((each) => OPTION_ROLES.has(roleOf(each))) ||
      control.getAttribute('aria-expanded') === 'true' ||
      isOutOfFlow(popup.root));
  // A popup takes a while to fade, and a second press would bring it back.
  const open = !hasCollapsed() && isDrawn;
  const answer = (state: ChoiceState['state']) => ({
    state,
    open,
    inDialog: !!ancestor(control, (at) => /dialog/.test(roleOf(at))),
    gone: !control.isConnected,
    showsValue:
      isList || roleOf(control) === 'combobox' || control.getAttribute('aria-haspopup') === 'listbox' || !!select,
  });
  const backed = [...(select?.options ?? [])].filter(
    (each) => names.includes(optionKey(each.label)) || each.value === wanted,
  );
  if (backed.length && select!.isConnected) return answer(backed.some((each) => each.selected) ? 'selected' : 'other');
  if (isList)
    return answer(
      ticked
        ? 'selected'
        : popup?.options.some((each) => each.hasAttribute('aria-selected') || checkedState(each) !== null)
          ? 'other'
          : 'changed',
    );
  const input = control.localName === 'input' ? control : queryAll(control, 'input').find(isShown);
  if (
    ticked ||
    (option && !option.isConnected && !open && choice.chosen.get(wanted)!.amongMany) ||
    (option && input?.value && isIt(input.value) && !(open && (typed || input !== control)))
  )
    return answer('selected');
  const sent = [...choice.hidden]
    .filter(([field, was]) => field.value !== was)
    .map(([field]) => field.value!.split(','));
  const keys = [label, option?.isConnected && itemOf(option).getAttribute('data-value'), option?.getAttribute('value')];
  if (option && sent.some((values) => values.some((value) => value && keys.includes(value)))) return answer('selected');
  const outside = ([element, shown]: [DomElement, string]) =>
    shown &&
    !(isDrawn && contains(popup.root, element)) &&
    !ancestor(element, (at) => OPTION_ROLES.has(roleOf(at)) && !contains(box, at));
  const now = [...shownIn(contentRoot())].filter(outside);
  const own = now.filter(([element]) => contains(box, element));
  const place = control.isConnected ? box : null;
  const isNear = (element: DomElement) =>
    (!place ||
      gapBetween(element, place) < NEAR_PIXELS ||
      (parentOf(place) !== document.body &&
        contains(parentOf(place), element) &&
        comboboxesIn(parentOf(place)!).length < 2)) &&
    !element.closest('[role=alert]');
  const news = now
    .filter(([element, shown]) => before.get(element) !== shown && isNear(element))
    .map(([, shown]) => shown);
  const whole = own.map(([, shown]) => shown);
  if ([...whole, whole.join(' '), ...news].some(isIt)) return answer('selected');
  const changed = own.filter(([element, shown]) => before.get(element) !== shown).map(([, shown]) => shown);
  if (input?.value && input.value !== text && !(typed && input.value === wanted)) changed.push(input.value);
  if (changed.filter((shown) => others.includes(shown)).length === 1) return answer('other');
  // It may show only part of the option, as a dialling code for its country.
  if (changed.some((shown) => optionKey(shown) && ` ${optionKey(label)} `.includes(` ${optionKey(shown)} `)))
    return answer('selected');
  return answer(changed.length || sent.length || !control.isConnected ? 'changed' : 'unchanged');
}

// A trigger that is named after its value keeps its ref.
export function endChoice(id: ElementId): void {
  const record = recordOf(id);
  if (choice?.control.isConnected) {
    record.name = describe(choice.control).name;
    record.requiredTexts = record.requiredTexts.filter((required) =>
      rowTextParts(currentRow(record, choice.control)!, record.flat).some((textPart) =>
        [textPart.text, partKey(textPart)].includes(required.text),
      ),
    );
    markActedOn(id);
  }
}

// Whether our press has closed something, which then counts as new when it comes back.
export function notePopupClosed(): boolean {
  const now = shownIn(contentRoot());
  const closed = [...choice.closed].some(
    ([element, text]) => text && !now.has(element) && !contains(choice.box, element),
  );
  if (closed) choice.closed = now;
  return closed;
}

// Escape works only where the focus is, and a click on an option may have taken that away.
export function refocusDropdown(): void {
  const { control } = choice;
  const search = searchFieldOf(popupOf(choice));
  if (search || !contains(popupOf(choice)?.root, focusedElement())) (search ?? control).focus({ preventScroll: true });
}

// True if it is safe to press the control again: the popup does not lie over it.
export function blurDropdown(): boolean {
  focusedElement()?.blur();
  const options = popupOf(choice)?.options ?? [];
  const box = choice.box.getBoundingClientRect();
  const overlaps = ({ left, top, width, height }: Pick<DOMRect, 'left' | 'top' | 'width' | 'height'>) =>
    top < box.bottom - 2 && top + height > box.top + 2 && left < box.right && left + width > box.left;
  return !options.map((option) => visiblePart(option)).some((part) => part && overlaps(part));
}
