// Widgets keep their native input out of sight, and draw something in its place: its stand-in.

import { pass } from '../base/cache';
import { engine } from '../base/engine';
import { contains, focusedElement, parentElementOf, parentOf, queryAll, styleOf, unclobbered, wrappersOf } from '../dom/tree';
import { gapBetween, hasBox, isOutOfFlow, isRoomy, isVisible } from '../dom/visibility';
import { labelOf, labelsOf } from './names';
import { FIELD_TAGS, isComboboxLike } from './roles';

export const HIDDEN_INPUTS = 'input, textarea, [role=textbox]';

// Only there to be sent with a form, or to catch robots.
export const isBackingField = (element) => element.tabIndex < 0 && element.getAttribute('aria-hidden') === 'true';

// The visible wrappers of an input that was hidden by itself, and not along with a closed panel.
function shownWrappers(input) {
  const wrappers = wrappersOf(input);
  const first = wrappers.findIndex(isVisible);
  const holdsMore = (shell) => shell.textContent.trim() !== input.textContent.trim() || shell.querySelectorAll('input, textarea, select, button').length > 1;
  return first < 0 || wrappers.slice(0, first).some(holdsMore) ? [] : wrappers.slice(first).filter(isRoomy);
}

function findStandIn(element) {
  const tag = element.localName;
  const type = tag === 'input' ? element.type : '';
  const label = /^(checkbox|radio|file)$/.test(type) && labelsOf(element).find(isVisible);
  if (label) return label;
  const takesText = tag === 'textarea' || (tag !== 'input' && !element.isContentEditable && element.getAttribute('role') === 'textbox');
  if (!takesText && !/^(checkbox|radio|range)$/.test(type) && !(tag === 'input' && isComboboxLike(element))) return null;
  const style = styleOf(element);
  if (style.visibility !== 'visible' || element.checkVisibility?.() === false || element.getAttribute('aria-hidden') === 'true') return null;
  if (isVisible(element) && !(parseInt(style.zIndex) < 0) && !(takesText && element.offsetWidth <= 2)) return null;
  if (!takesText) return isBackingField(element) ? null : shownWrappers(element)[0] ?? null;
  // An editor moves its input with the caret, inside the box that it draws in. Such an input is not sent with a form.
  if (element.getAttribute('name') || (element.tabIndex < 0 && !element.editContext && focusedElement() !== element && !labelOf(element))) return null;
  return shownWrappers(element).find((wrapper) => styleOf(wrapper).position !== 'static') ?? null;
}

export function standInFor(element) {
  if (!pass.standIns.has(element)) pass.standIns.set(element, findStandIn(element));
  return pass.standIns.get(element);
}

// The box in which a code editor or a terminal draws what this input takes.
export const editorSurface = (input) => (input.localName !== 'input' && standInFor(input)) || null;

export function isTerminal(input) {
  const surface = editorSurface(input);
  if (!surface) return false;
  const fills = (canvas) => canvas.offsetWidth * canvas.offsetHeight > surface.offsetWidth * surface.offsetHeight / 2;
  return (input.localName === 'textarea' && input.getAttribute('aria-multiline') === 'false') || queryAll(surface, 'canvas').some(fills);
}

// A transparent field that lies over its picture, and takes the pointer itself.
export function isOverlaid(element) {
  if (engine.isOverlaid) return engine.isOverlaid(element);
  const style = styleOf(element);
  if (!FIELD_TAGS.has(element.localName) || style.opacity !== '0' || !hasBox(element) || isBackingField(element)) return false;
  if (element.localName === 'select') return element.tabIndex >= 0 && style.pointerEvents !== 'none';
  if (element.type !== 'text' && element.localName !== 'textarea') return true;
  return element.tabIndex >= 0 && style.pointerEvents !== 'none' && !(parseInt(style.zIndex) < 0) && isRoomy(element) &&
    isOutOfFlow(element) && isVisible(parentOf(element)) && !gapBetween(element, parentOf(element)) && parentOf(element) !== document.body;
}

// A canvas's fallback is its author's account of the picture. Bare text there is for browsers without canvases.
export const hasFallback = (element) => element.localName === 'canvas' && !!element.querySelector('table, ul, ol, dl, [role], a[href], button, input');
export const isFallback = (element) => !!parentElementOf(element)?.closest('canvas');

export const isShown = (element) => isVisible(element) || !!standInFor(element) || isOverlaid(element);

export const isHiddenSelect = (element) => element?.localName === 'select' && !isShown(element);
export const comboboxesIn = (root) => queryAll(root, '[role=combobox], [aria-haspopup=listbox]').filter(isShown);

// The hidden <select> that a scripted dropdown was built from, and keeps in step.
export function backingSelect(control) {
  if (control.localName === 'select') return null;
  for (const at of [control, ...wrappersOf(control)]) {
    if (comboboxesIn(at).some((other) => !contains(other, control) && !contains(control, other))) return null;
    const inside = queryAll(at, 'select');
    if (inside.length) return inside.length === 1 && isHiddenSelect(inside[0]) && at.offsetHeight < control.offsetHeight * 4 + 40 ? inside[0] : null;
    const before = unclobbered(at.previousElementSibling);
    if (isHiddenSelect(before)) return before;
  }
  return null;
}

// The other way round.
export function dropdownFor(select) {
  const near = [unclobbered(select.nextElementSibling), ...wrappersOf(select).slice(0, 2)].filter((box) => box && isVisible(box));
  const controls = near.flatMap((box) => [...(isComboboxLike(box) ? [box] : []), ...comboboxesIn(box)]);
  const plain = near.slice(0, 1).filter((box) => queryAll(box, 'input').length || box.tabIndex >= 0);
  return [...controls, ...plain].find((control) => backingSelect(control) === select) ?? null;
}
