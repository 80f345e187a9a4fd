// Finding the popup of a scripted dropdown, and the options in it.

import { foldCase, normalizeWhiteSpace, wordSet } from '../base/strings';
import type { DomElement, Root } from '../base/types';
import {
  allRoots,
  ancestor,
  childrenOf,
  contains,
  contentRoot,
  eitherContains,
  focusedElement,
  innermost,
  isElement,
  isText,
  parentOf,
  queryAll,
  rootOf,
  safeNode,
  styleOf,
  wrappersOf,
} from '../dom/tree';
import { gapBetween, hasBox, hasUsableSize, isOutOfFlow } from '../dom/visibility';
import { comboboxesIn, isShown } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { roleOf } from '../semantics/roles';
import { displayedPartsOf, pageText, visibleText } from '../semantics/text';

export interface Popup {
  root: DomElement;
  options: DomElement[];
}

// Each element that shows, with its own text.
type ShownTexts = Map<DomElement, string>;

export const isAmong = (shown: ShownTexts, element: DomElement | null): boolean => !!element && shown.has(element);

interface ChosenOption {
  option: DomElement;
  label: string;
  lines: string[];
  others: string[];
  amongMany?: boolean;
}

// The control that is being chosen from, and the page as it was before.
export interface Choice {
  control: DomElement;
  box: DomElement;
  select: DomElement | null;
  isList: boolean;
  text: string | null;
  before: ShownTexts;
  closed: ShownTexts;
  hidden: Map<DomElement, string>;
  chosen: Map<string, ChosenOption>;
  typed: boolean;
  searched?: boolean;
  saysExpanded?: boolean;
}

export const OPTION_ROLES = wordSet('option menuitem menuitemradio menuitemcheckbox treeitem radio');
export const LIST_ROLES = wordSet('listbox menu tree radiogroup');
export const NEAR_PIXELS = 80;

export const optionKey = (text: string) => foldCase(text).replace(/^[^\p{L}\p{N}<>=+$€£-]+|[\s✓✔×✕]+$/gu, '');

export function shownIn(root: DomElement, found: ShownTexts = new Map()): ShownTexts {
  let text = '';
  for (const child of childrenOf(root)) {
    if (isText(child)) text += child.data;
    else if (isElement(child) && child.localName !== 'option')
      for (const part of displayedPartsOf(child)) shownIn(part, found);
  }
  if (styleOf(root).visibility === 'visible') found.set(root, normalizeWhiteSpace(text));
  return found;
}

const idsOf = (element: DomElement) =>
  ['aria-controls', 'aria-owns'].flatMap((name) => element.getAttribute(name)?.trim().split(/\s+/) ?? []);
const controlledBy = (element: DomElement) =>
  idsOf(element)
    .map((id) => safeNode((element.getRootNode() as Root).getElementById(id)))
    .filter((found) => !!found);
const elementsIn = (root: DomElement) =>
  allRoots(root)
    .concat(rootOf(root) ? allRoots(rootOf(root)) : [])
    .flatMap((each) => queryAll(each, '*'));
export const ariaOptions = (root: DomElement) =>
  [...new Set([...elementsIn(root), ...queryAll(root, 'slot').flatMap(childrenOf).filter(isElement)])].filter(
    (element) => OPTION_ROLES.has(roleOf(element)) && !element.closest('select') && isShown(element),
  );

// In a list without roles, each line of text is an option.
export function plainOptions(root: DomElement): DomElement[] {
  const lines = [...shownIn(root)]
    .filter(([element, text]) => text && !element.closest('select'))
    .map(([element]) => ancestor(element, (at) => at === root || !/^(inline|contents)$/.test(styleOf(at).display))!);
  return [...new Set(lines)].filter((line) => line !== root || !lines.some((other) => other !== root));
}

// Null while it is closed. `sure` is false for something that appeared beside the control and has no roles.
export function popupOf(choice: Choice): Popup | null {
  const { control, isList, closed, box } = choice;
  if (isList) return { root: control, options: ariaOptions(control) };
  const now = shownIn(contentRoot());
  const revealed = [...now.keys()].filter(
    (element) =>
      !closed.has(element) &&
      isAmong(
        closed,
        ancestor(parentOf(element), (at) => now.has(at)),
      ),
  );
  const active = focusedElement();
  const parts = [
    control,
    ...queryAll(control, 'input, textarea'),
    ...(revealed.some((root) => contains(root, active)) ? [active!] : []),
  ];
  const owned = parts
    .flatMap(controlledBy)
    .filter((root) => !contains(root, control) && (ariaOptions(root).length || !contains(control, root)));
  const withAriaOptions = (roots: DomElement[]) =>
    roots.map((root) => ({ root, options: ariaOptions(root) })).find(({ options }) => options.length);
  const plain = (root: DomElement) => ({ root, options: plainOptions(root) });
  if (owned.length) {
    const drawn = owned.filter((root) => root.checkVisibility?.() !== false);
    // A virtualised list may draw its rows beside an empty listbox, which is for screen readers.
    const layer = drawn
      .map((root) => (now.has(root) && hasBox(root) ? root : ancestor(parentOf(root), (at) => isOutOfFlow(at))))
      .find((root) => isAmong(now, root) && !contains(root, control));
    const found = withAriaOptions(owned) ?? (layer && (withAriaOptions([layer]) ?? plain(layer)));
    if (found) return found;
  }
  const others = comboboxesIn(contentRoot())
    .filter((other) => !eitherContains(other, control) && closed.has(other))
    .flatMap(controlledBy);
  const isOthers = (root: DomElement) => others.some((list) => eitherContains(list, root));
  // Rows that arrive in a list that was there all along belong to something else.
  const isOld = (root: DomElement) =>
    !!ancestor(parentOf(root), (at) => LIST_ROLES.has(roleOf(at)) && closed.has(at) && !contains(at, control));
  const fresh = revealed
    .filter((root) => !isOthers(root) && !isOld(root))
    .sort((one, other) => gapBetween(one, box) - gapBetween(other, box));
  const floats = (root: DomElement) =>
    isOutOfFlow(root) || childrenOf(root).some((child) => isElement(child) && isOutOfFlow(child) && hasBox(child));
  const isNear = (root: DomElement) =>
    [root, ...childrenOf(root).filter(isElement)].some(
      (part) => hasUsableSize(part) && gapBetween(part, box) < NEAR_PIXELS,
    );
  const expanded = control.getAttribute('aria-expanded') === 'true';
  const beside = expanded
    ? wrappersOf(box)
        .slice(0, 2)
        .flatMap((at) => queryAll(at, '[role=listbox]'))
        .filter((list) => !isOthers(list) && isNear(list) && [list, parentOf(list)!].some(isOutOfFlow))
    : [];
  const withoutRoles = fresh.filter(
    (root) =>
      isNear(root) &&
      (floats(root) || (!contains(box, root) && !choice.chosen.size)) &&
      !/^(tooltip|alert|status)$/.test(roleOf(root)),
  );
  return (
    withAriaOptions(fresh) ??
    withAriaOptions(beside) ??
    withoutRoles.map(plain).find(({ root, options }) => options.length || queryAll(root, 'input').length) ??
    null
  );
}

export const linesOf = (option: DomElement) => [...shownIn(option).values()].filter((text) => optionKey(text));
export const optionLabel = (option: DomElement) =>
  (OPTION_ROLES.has(roleOf(option)) && describe(option).name) || normalizeWhiteSpace(visibleText(option, 400));
// A style sheet may add to its name, as "Press to select".
export const optionTexts = (option: DomElement) => [optionLabel(option), normalizeWhiteSpace(visibleText(option, 400))];

// A list may highlight what was searched for, which makes "Oslo" a part of its own in "Oslo East".
function runsOn(option: DomElement): boolean {
  const [first, second] = [...shownIn(option)].filter(([, text]) => optionKey(text)).map(([part]) => part);
  return gapBetween(first, second) < 2 && styleOf(first).fontSize === styleOf(second).fontSize;
}

// The options that match best. A part matches only where the rest is an aside, as in "MIT (permissive)", and only if
// `loosely`.
export function matchingOptions(
  { select, searched }: Choice,
  options: DomElement[],
  wanted: string,
  loosely: boolean,
): DomElement[] {
  const byValue = [...(select?.options ?? [])].find((option) => option.value === wanted)?.label;
  const text = optionKey(wanted);
  const tests: ((option: DomElement) => unknown)[] = [
    (option) => optionTexts(option).includes(normalizeWhiteSpace(wanted)),
    (option) => text && optionTexts(option).map(optionKey).includes(text),
    (option) =>
      [option.getAttribute('data-value'), option.getAttribute('value')].includes(wanted) ||
      (!!byValue && optionKey(optionLabel(option)) === optionKey(byValue)),
    (option) => !!text && pageText(option).split('\n').map(optionKey).find(Boolean) === text,
    (option) =>
      loosely &&
      !!text &&
      linesOf(option).length > 1 &&
      optionKey(linesOf(option)[0]) === text &&
      !(searched && runsOn(option)) &&
      childrenOf(option).every((part) => !isText(part) || !part.data.trim()),
    (option) =>
      loosely &&
      !!text &&
      optionKey(optionLabel(option)).startsWith(text) &&
      /^\s*[([,:;|·–—]|^ - /.test(optionKey(optionLabel(option)).slice(text.length)),
  ];
  for (const test of tests) {
    const found = options.filter(test);
    if (found.length) return innermost(found.map((element) => ({ element }))).map(({ element }) => element);
  }
  return [];
}
