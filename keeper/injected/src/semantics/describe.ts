// The role and name that an element is listed under.

import { pass } from '../base/cache';
import { quote, shorten, tidy, words } from '../base/strings';
import { scrollsItself } from '../dom/listeners';
import { ancestor, parentOf, precedes, queryAll, styleOf, wrappersOf } from '../dom/tree';
import { backingSelect } from './custom-controls';
import { labelOf, nameOf } from './names';
import { CONTROL_ROLES, isComboboxLike, isControl, roleOf } from './roles';
import { visibleText } from './text';

const SVG_SHAPES = words('rect circle ellipse polygon path image use');
const GROUP_TEXTS = 12; // A group with more is the whole drawing.

// A diagram's node is a shape, and its label is a sibling that is drawn over it.
export function textsOver(shape) {
  if (!SVG_SHAPES.has(shape.localName)) return [];
  const texts = queryAll(parentOf(shape), 'text, foreignObject');
  if (texts.length > GROUP_TEXTS * 10) return [];
  const box = shape.getBoundingClientRect();
  const over = texts.filter((text) => {
    const { left, right, top, bottom, width, height } = text.getBoundingClientRect();
    return width && (left + right) / 2 > box.left && (left + right) / 2 < box.right && (top + bottom) / 2 > box.top &&
      (top + bottom) / 2 < box.bottom && box.height >= height * 0.8 && box.width >= width * 0.8 && precedes(shape, text);
  });
  return over.length > 3 ? [] : over;
}

// Words that are not its name, and tell a person what it is for.
export function outerLabelOf(element) {
  if (element.ownerSVGElement) {
    const group = wrappersOf(element).slice(0, 2).find((at) => at.localName === 'g' && at.querySelector('text'));
    return group && group.querySelectorAll('text').length <= GROUP_TEXTS ? shorten(tidy(group.querySelector('text').textContent), 100) : '';
  }
  const select = isComboboxLike(element) && backingSelect(element);
  return select ? shorten(labelOf(select), 100) : '';
}

export const containers = new WeakSet(); // They hold other controls, and have a ref to be dropped on or pointed into.

// Role and name. Something with neither goes by the text that it shows.
export function describe(element) {
  let described = pass.described.get(element);
  if (!described) {
    const role = roleOf(element);
    let name = nameOf(element, role);
    if (!name && !CONTROL_ROLES.has(role) && role !== 'iframe' && !containers.has(element) && !scrollsItself(element, styleOf(element))) {
      name = shorten(tidy([element, ...textsOver(element)].map((part) => visibleText(part, 400)).join(' ')), 100);
    }
    pass.described.set(element, (described = { role, name }));
  }
  return described;
}

export function summaryOf(element) {
  const telling = ancestor(element, (at) => isControl(at) || /dialog/.test(roleOf(at)) || /fixed|sticky/.test(styleOf(at).position)) ?? element;
  const { role, name } = describe(telling);
  const id = telling.getAttribute('id');
  const css = telling.localName + (id ? `#${id}` : telling.classList[0] ? `.${telling.classList[0]}` : '');
  return `${role}${name ? ` ${quote(shorten(name, 80))}` : ''} <${shorten(tidy(css), 60)}>`;
}
