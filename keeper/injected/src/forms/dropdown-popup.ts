// Finding the popup of a scripted dropdown, and the options in it.

import { folded, tidy, words } from '../base/strings';
import { allRoots, ancestor, childrenOf, contains, focusedElement, innermost, isElement, isText, parentOf, queryAll, rootOf, styleOf, unclobbered, wrappersOf } from '../dom/tree';
import { gapBetween, hasBox, isOutOfFlow, isRoomy } from '../dom/visibility';
import { comboboxesIn, isShown } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { roleOf } from '../semantics/roles';
import { pageText, seenPartsOf, visibleText } from '../semantics/text';

export const OPTION_ROLES = words('option menuitem menuitemradio menuitemcheckbox treeitem radio');
export const LIST_ROLES = words('listbox menu tree radiogroup');
export const NEAR_PIXELS = 80;

export const bare = (text) => folded(text).replace(/^[^\p{L}\p{N}<>=+$€£-]+|[\s✓✔×✕]+$/gu, '');

// Each element that shows, with its own text.
export function shownIn(root, found = new Map()) {
  let text = '';
  for (const child of childrenOf(root)) {
    if (isText(child)) text += child.data;
    else if (isElement(child) && child.localName !== 'option') seenPartsOf(child).forEach((part) => shownIn(part, found));
  }
  if (styleOf(root).visibility === 'visible') found.set(root, tidy(text));
  return found;
}

const idsOf = (element) => ['aria-controls', 'aria-owns'].flatMap((name) => element.getAttribute(name)?.trim().split(/\s+/) ?? []);
const controlledBy = (element) => idsOf(element).map((id) => unclobbered(element.getRootNode().getElementById(id))).filter(Boolean);
const elementsIn = (root) => allRoots(root).concat(rootOf(root) ? allRoots(rootOf(root)) : []).flatMap((each) => queryAll(each, '*'));
export const roledOptions = (root) => [...new Set([...elementsIn(root), ...queryAll(root, 'slot').flatMap(childrenOf).filter(isElement)])]
  .filter((element) => OPTION_ROLES.has(roleOf(element)) && !element.closest('select') && isShown(element));

// In a list without roles, each line of text is an option.
export function plainOptions(root) {
  const lines = [...shownIn(root)].filter(([element, text]) => text && !element.closest('select'))
    .map(([element]) => ancestor(element, (at) => at === root || !/^(inline|contents)$/.test(styleOf(at).display)));
  return [...new Set(lines)].filter((line) => line !== root || !lines.some((other) => other !== root));
}

// Null while it is closed. `sure` is false for something that appeared beside the control and has no roles.
export function popupOf(choice) {
  const { control, isList, closed, box } = choice;
  if (isList) return { root: control, options: roledOptions(control) };
  const now = shownIn(document.body);
  const revealed = [...now.keys()].filter((element) => !closed.has(element) && closed.has(ancestor(parentOf(element), (at) => now.has(at))));
  const active = focusedElement();
  const parts = [control, ...queryAll(control, 'input, textarea'), ...(revealed.some((root) => contains(root, active)) ? [active] : [])];
  const owned = parts.flatMap(controlledBy).filter((root) => !contains(root, control) && (roledOptions(root).length || !contains(control, root)));
  const roled = (roots) => roots.map((root) => ({ root, options: roledOptions(root) })).find(({ options }) => options.length);
  const plain = (root) => root && { root, options: plainOptions(root) };
  if (owned.length) {
    const drawn = owned.filter((root) => root.checkVisibility?.() !== false);
    // A virtualised list may draw its rows beside an empty listbox, which is for screen readers.
    const layer = drawn.map((root) => (now.has(root) && hasBox(root) ? root : ancestor(parentOf(root), (at) => isOutOfFlow(at)))).find((root) => now.has(root) && !contains(root, control));
    const found = roled(owned) ?? (layer && (roled([layer]) ?? plain(layer)));
    if (found) return found;
  }
  const others = comboboxesIn(document.body).filter((other) => !contains(other, control) && !contains(control, other) && closed.has(other)).flatMap(controlledBy);
  const isOthers = (root) => others.some((list) => contains(list, root) || contains(root, list));
  // Rows that arrive in a list that was there all along belong to something else.
  const isOld = (root) => !!ancestor(parentOf(root), (at) => LIST_ROLES.has(roleOf(at)) && closed.has(at) && !contains(at, control));
  const fresh = revealed.filter((root) => !isOthers(root) && !isOld(root)).sort((one, other) => gapBetween(one, box) - gapBetween(other, box));
  const floats = (root) => isOutOfFlow(root) || childrenOf(root).some((child) => isElement(child) && isOutOfFlow(child) && hasBox(child));
  const isNear = (root) => [root, ...childrenOf(root).filter(isElement)].some((part) => isRoomy(part) && gapBetween(part, box) < NEAR_PIXELS);
  const expanded = control.getAttribute('aria-expanded') === 'true';
  const beside = expanded ? wrappersOf(box).slice(0, 2).flatMap((at) => queryAll(at, '[role=listbox]')).filter((list) => !isOthers(list) && isNear(list) && [list, parentOf(list)].some(isOutOfFlow)) : [];
  const unroled = fresh.filter((root) => isNear(root) && (floats(root) || (!contains(box, root) && !choice.chosen.size)) && !/^(tooltip|alert|status)$/.test(roleOf(root)));
  return roled(fresh) ?? roled(beside) ?? unroled.map(plain).find(({ root, options }) => options.length || queryAll(root, 'input').length) ?? null;
}

export const linesOf = (option) => [...shownIn(option).values()].filter((text) => bare(text));
export const optionLabel = (option) => (OPTION_ROLES.has(roleOf(option)) && describe(option).name) || tidy(visibleText(option, 400));

// The options that match best. A part matches only where the rest is an aside, as in "MIT (permissive)", and only if `loosely`.
export function matchingOptions(backing, options, wanted, loosely) {
  const byValue = [...(backing?.options ?? [])].find((option) => option.value === wanted)?.label;
  const texts = (option) => [optionLabel(option), tidy(visibleText(option, 400))];
  const text = bare(wanted);
  const tests = [
    (option) => texts(option).includes(tidy(wanted)),
    (option) => text && texts(option).map(bare).includes(text),
    (option) => [option.getAttribute('data-value'), option.getAttribute('value')].includes(wanted) || (!!byValue && bare(optionLabel(option)) === bare(byValue)),
    (option) => !!text && pageText(option).split('\n').map(bare).find(Boolean) === text,
    (option) => loosely && !!text && linesOf(option).length > 1 && bare(linesOf(option)[0]) === text && childrenOf(option).every((part) => !isText(part) || !part.data.trim()),
    (option) => loosely && !!text && bare(optionLabel(option)).startsWith(text) && /^\s*[(\[,:;|·–—]|^ - /.test(bare(optionLabel(option)).slice(text.length)),
  ];
  for (const test of tests) {
    const found = options.filter(test);
    if (found.length) return innermost(found.map((element) => ({ element }))).map(({ element }) => element);
  }
  return [];
}
