// Widgets keep their native input out of sight, and draw a custom control in its place.

import { callCache } from '../base/cache';
import { engine } from '../base/engine';
import type { DomElement } from '../base/types';
import {
  childrenOf,
  contains,
  eitherContains,
  focusedElement,
  isElement,
  parentElementOf,
  parentOf,
  queryAll,
  rawNode,
  safeNode,
  styleOf,
  wrappersOf,
} from '../dom/tree';
import { gapBetween, hasBox, hasUsableSize, isOutOfFlow, isVisible } from '../dom/visibility';
import { labelOf, labelsOf } from './names';
import { FIELD_TAGS, isComboboxLike } from './roles';

export const customControls = callCache<DomElement, DomElement | null>();

export const HIDDEN_INPUTS = 'input, textarea, [role=textbox]';

// Only there to be sent with a form, or to catch robots.
export const isBackingField = (element: DomElement) =>
  element.tabIndex < 0 && element.getAttribute('aria-hidden') === 'true';

// The visible wrappers of an input that was hidden by itself, and not along with a closed panel.
function shownWrappers(input: DomElement): DomElement[] {
  const wrappers = wrappersOf(input);
  const first = wrappers.findIndex(isVisible);
  const holdsMore = (shell: DomElement) =>
    shell.textContent.trim() !== input.textContent.trim() ||
    shell.querySelectorAll('input, textarea, select, button').length > 1;
  return first < 0 || wrappers.slice(0, first).some(holdsMore) ? [] : wrappers.slice(first).filter(hasUsableSize);
}

function findCustomControl(element: DomElement): DomElement | null {
  const tag = element.localName;
  const type = tag === 'input' ? element.type : '';
  const label = /^(checkbox|radio|file)$/.test(type!) && labelsOf(element).find(isVisible);
  if (label) return label;
  const takesText =
    tag === 'textarea' || (tag !== 'input' && !element.isContentEditable && element.getAttribute('role') === 'textbox');
  if (!takesText && !/^(checkbox|radio|range)$/.test(type!) && !(tag === 'input' && isComboboxLike(element)))
    return null;
  const style = styleOf(element);
  if (
    style.visibility !== 'visible' ||
    element.checkVisibility?.() === false ||
    element.getAttribute('aria-hidden') === 'true'
  )
    return null;
  if (isVisible(element) && !(parseInt(style.zIndex) < 0) && !(takesText && element.offsetWidth <= 2)) return null;
  if (!takesText) return isBackingField(element) ? null : (shownWrappers(element)[0] ?? null);
  // An editor moves its input with the caret, inside the box that it draws in. Such an input is not sent with a form.
  if (
    element.getAttribute('name') ||
    (element.tabIndex < 0 && !element.editContext && focusedElement() !== element && !labelOf(element))
  )
    return null;
  return shownWrappers(element).find((wrapper) => styleOf(wrapper).position !== 'static') ?? null;
}

export function customControlOf(element: DomElement): DomElement | null {
  if (!customControls.has(element)) customControls.set(element, findCustomControl(element));
  return customControls.get(element) ?? null;
}

// The box in which a code editor or a terminal draws what this input takes.
export const editorSurface = (input: DomElement) => (input.localName !== 'input' && customControlOf(input)) || null;

export function isTerminal(input: DomElement): boolean {
  const surface = editorSurface(input);
  if (!surface) return false;
  const fills = (canvas: DomElement) =>
    canvas.offsetWidth * canvas.offsetHeight > (surface.offsetWidth * surface.offsetHeight) / 2;
  return (
    (input.localName === 'textarea' && input.getAttribute('aria-multiline') === 'false') ||
    queryAll(surface, 'canvas').some(fills)
  );
}

// A transparent field that lies over its picture, and takes the pointer itself.
export function isTransparentOverlay(element: DomElement): boolean {
  if (engine.isTransparentOverlay) return engine.isTransparentOverlay(element);
  const style = styleOf(element);
  if (!FIELD_TAGS.has(element.localName) || style.opacity !== '0' || !hasBox(element) || isBackingField(element))
    return false;
  if (element.localName === 'select') return element.tabIndex >= 0 && style.pointerEvents !== 'none';
  if (element.type !== 'text' && element.localName !== 'textarea') return true;
  return (
    element.tabIndex >= 0 &&
    style.pointerEvents !== 'none' &&
    !(parseInt(style.zIndex) < 0) &&
    hasUsableSize(element) &&
    isOutOfFlow(element) &&
    isVisible(parentOf(element)!) &&
    !gapBetween(element, parentOf(element)!) &&
    parentOf(element) !== document.body
  );
}

// A canvas's fallback is its author's account of the picture. Bare text there is for browsers without canvases.
export const hasFallback = (element: DomElement) =>
  element.localName === 'canvas' && !!element.querySelector('table, ul, ol, dl, [role], a[href], button, input');
export const isFallback = (element: DomElement) => !!parentElementOf(element)?.closest('canvas');

export const isShown = (element: DomElement) =>
  isVisible(element) || !!customControlOf(element) || isTransparentOverlay(element);

export const isHiddenSelect = (element: DomElement | null) => element?.localName === 'select' && !isShown(element);
export const comboboxesIn = (root: DomElement) =>
  queryAll(root, '[role=combobox], [aria-haspopup=listbox]').filter(isShown);

// The hidden <select> that a scripted dropdown was built from, and keeps in step.
export function backingSelect(control: DomElement): DomElement | null {
  if (control.localName === 'select') return null;
  const boxes = [control, ...wrappersOf(control)];
  for (const [depth, at] of boxes.entries()) {
    const inside = queryAll(at, 'select');
    const select = inside[0] ?? safeNode(at.previousElementSibling);
    if (!inside.length && !isHiddenSelect(select)) continue;
    const isOwn = (other: DomElement) => eitherContains(other, control);
    const isAlone = boxes.slice(0, depth + 1).every((box) => comboboxesIn(box).every(isOwn));
    const height = (customControlOf(control) ?? control).offsetHeight;
    const fits = inside.length === 1 && isHiddenSelect(select) && at.offsetHeight < height * 4 + 40;
    return isAlone && (fits || !inside.length) ? select : null;
  }
  return null;
}

// A dropdown with no role, that takes the focus in place of the <select> inside it.
export const wrapsItsSelect = (element: DomElement) =>
  isHiddenSelect(safeNode(element.firstElementChild)) && element.tabIndex >= 0;

// The other way round.
export function dropdownFor(select: DomElement): DomElement | null {
  const near = [safeNode(select.nextElementSibling), ...wrappersOf(select).slice(0, 2)]
    .filter((box) => !!box)
    .filter(isVisible);
  const controls = near.flatMap((box) => [...(isComboboxLike(box) ? [box] : []), ...comboboxesIn(box)]);
  const plain = near.slice(0, 1).filter((box) => queryAll(box, 'input').length || box.tabIndex >= 0);
  return (
    [...controls, ...plain, ...near.filter(wrapsItsSelect)].find((control) => backingSelect(control) === select) ?? null
  );
}

// The frame that a person takes for the control.
export function controlFrame(control: DomElement): DomElement {
  const bordered = (at: DomElement) =>
    parseFloat(styleOf(at).borderBottomWidth) > 0 || !/^(none)?$/.test(styleOf(at).boxShadow);
  const outlines = (part: Node, at: DomElement) =>
    isElement(part) &&
    isOutOfFlow(part) &&
    bordered(part) &&
    part.offsetWidth >= at.offsetWidth - 2 &&
    !gapBetween(part, control);
  const underlined = (at: DomElement) =>
    ['::before', '::after'].some(
      (part) =>
        parseFloat(getComputedStyle(rawNode(at), part).borderBottomWidth) > 0 &&
        getComputedStyle(rawNode(at), part).content !== 'none',
    );
  const framed = (at: DomElement) =>
    bordered(at) || underlined(at) || childrenOf(at).some((part) => outlines(part, at));
  const start = customControlOf(control) ?? control;
  const near = wrappersOf(start);
  // Tags may lie deep inside their frame, in wrappers that add no height.
  const far = near.length
    ? wrappersOf(near.at(-1)!).filter((at) => at.offsetHeight <= near.at(-1)!.offsetHeight + 16)
    : [];
  const own = [...near, ...far].filter((at) =>
    queryAll(at, 'input, select, textarea, [role=combobox], label').every(
      (other) => contains(start, other) || !isShown(other),
    ),
  );
  return [start, ...own].find(framed) ?? start;
}
