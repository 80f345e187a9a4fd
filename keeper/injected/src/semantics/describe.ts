// The role and name that an element is listed under.

import { callCache } from '../base/cache';
import { normalizeWhiteSpace, quote, truncate, wordSet } from '../base/strings';
import type { DomElement, RoleAndName } from '../base/types';
import { scrollsItself } from '../dom/listeners';
import {
  ancestor,
  contains,
  eitherContains,
  parentOf,
  precedes,
  queryAll,
  rawNode,
  styleOf,
  wrappersOf,
} from '../dom/tree';
import { hasBox, isVisible } from '../dom/visibility';
import { backingSelect, wrapsItsSelect } from './custom-controls';
import { labelOf, nameOf } from './names';
import { CONTROL_ROLES, isComboboxLike, isControl, roleOf } from './roles';
import { visibleText } from './text';

const SVG_SHAPES = wordSet('rect circle ellipse polygon path image use');
export const FIELDS = 'input, textarea, select, [role=combobox]';
const GROUP_TEXTS = 12; // A group with more is the whole drawing.

// A diagram's node is a shape, and its label is a sibling that is drawn over it.
export function textsOver(shape: DomElement): DomElement[] {
  if (!SVG_SHAPES.has(shape.localName)) return [];
  const texts = queryAll(parentOf(shape)!, 'text, foreignObject');
  if (texts.length > GROUP_TEXTS * 10) return [];
  const box = shape.getBoundingClientRect();
  const over = texts.filter((text) => {
    const { left, right, top, bottom, width, height } = text.getBoundingClientRect();
    return (
      width &&
      (left + right) / 2 > box.left &&
      (left + right) / 2 < box.right &&
      (top + bottom) / 2 > box.top &&
      (top + bottom) / 2 < box.bottom &&
      box.height >= height * 0.8 &&
      box.width >= width * 0.8 &&
      precedes(shape, text)
    );
  });
  return over.length > 3 ? [] : over;
}

// Many forms do not tie a <label> to its field. It counts only in a box with no other label or field, and with no text
// between the two: anything less sure could name a neighbour.
function looseLabelOf(field: DomElement): string {
  const box = wrappersOf(field).find((wrapper) => wrapper.querySelector('label'));
  if (!box) return '';
  const [label, another] = queryAll(box, 'label');
  const [first, last] = precedes(label, field) ? [label, field] : [field, label];
  const isInOrder = first === label || /^(checkbox|radio)$/.test(field.type ?? '');
  if (another || label.control || !isInOrder || !isVisible(label)) return '';
  const isOwn = (other: DomElement) => eitherContains(other, field) || !hasBox(other);
  if (!queryAll(box, FIELDS).every(isOwn)) return '';
  const walker = document.createTreeWalker(rawNode(box), NodeFilter.SHOW_TEXT);
  walker.currentNode = first;
  while (walker.nextNode() && precedes(walker.currentNode, last))
    if (!contains(label, walker.currentNode) && /[\p{L}\p{N}]/u.test(walker.currentNode.textContent!)) return '';
  return normalizeWhiteSpace(visibleText(label, 400));
}

// A label that is not part of its accessible name: that of its SVG group or its hidden <select>, or a loose one.
export function outerLabelOf(element: DomElement): string {
  if (element.ownerSVGElement) {
    const group = wrappersOf(element)
      .slice(0, 2)
      .find((at) => at.localName === 'g' && at.querySelector('text'));
    return group && group.querySelectorAll('text').length <= GROUP_TEXTS
      ? truncate(normalizeWhiteSpace(group.querySelector('text')!.textContent), 100)
      : '';
  }
  const select = (isComboboxLike(element) || wrapsItsSelect(element)) && backingSelect(element);
  const isNameless = element.matches(FIELDS) && !describe(element).name;
  return truncate((select && labelOf(select)) || (isNameless ? looseLabelOf(element) : ''), 100);
}

const descriptions = callCache<DomElement, RoleAndName>();
// They hold other controls, and have a ref to be dropped on or pointed into.
export const containers = new WeakSet<DomElement>();

// Role and name. Something with neither goes by the text that it shows.
export function describe(element: DomElement): RoleAndName {
  let described = descriptions.get(element);
  if (!described) {
    const role = roleOf(element);
    let name = nameOf(element, role);
    if (
      !name &&
      !CONTROL_ROLES.has(role) &&
      role !== 'iframe' &&
      !containers.has(element) &&
      !scrollsItself(element, styleOf(element))
    ) {
      name = truncate(
        normalizeWhiteSpace([element, ...textsOver(element)].map((part) => visibleText(part, 400)).join(' ')),
        100,
      );
    }
    descriptions.set(element, (described = { role, name }));
  }
  return described;
}

export function summaryOf(element: DomElement): string {
  const distinctive =
    ancestor(
      element,
      (at) => isControl(at) || /dialog/.test(roleOf(at)) || /fixed|sticky/.test(styleOf(at).position),
    ) ?? element;
  const { role, name } = describe(distinctive);
  const id = distinctive.getAttribute('id');
  const css = distinctive.localName + (id ? `#${id}` : distinctive.classList[0] ? `.${distinctive.classList[0]}` : '');
  return `${role}${name ? ` ${quote(truncate(name, 80))}` : ''} <${truncate(normalizeWhiteSpace(css), 60)}>`;
}
