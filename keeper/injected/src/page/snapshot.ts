// The walk's tree as snapshot lines: [depth, 'role name', id or 0, what follows the ref, child frame's id].

import { quote, shorten, tidy } from '../base/strings';
import { frameIds, isPassword, matchesIfKnown, parentElementOf } from '../dom/tree';
import { placedBox } from '../input/frames';
import { drawnBox } from '../input/hit-target';
import { issueIds, trusted } from '../refs/records';
import { BREAK, Walk } from '../refs/walk';
import { describe, outerLabelOf } from '../semantics/describe';
import { nameOf } from '../semantics/names';
import { CELL_ROLES, FIELD_TAGS } from '../semantics/roles';
import { checkedState } from '../semantics/states';
import { valueOf } from '../semantics/text';

const LISTED_OPTIONS = 50;
const VALUE_CHARS = 300;
const CELL_CONTROLS = 8; // A cell with more than this is page layout, not data.

// Joins runs of text into lines.
function gathered(items) {
  const out = [];
  let run = '';
  const flush = () => {
    if (run && (run = tidy(run))) out.push(run);
    run = '';
  };
  for (const item of items) {
    if (typeof item === 'string' && item !== BREAK) run += item;
    else {
      flush();
      if (item !== BREAK) out.push(item);
    }
  }
  flush();
  return out;
}

// The text under a node, and the nodes under it that need lines of their own.
function flatten(node, found = { text: '', own: [], layout: false }) {
  for (const child of node.children) {
    if (typeof child === 'string') found.text += child;
    else if (child.acts || child.role === 'iframe' || child.role === 'alert') {
      found.own.push(child);
      found.text += /^(link|generic)$/.test(child.role) ? describe(child.element).name : ' ';
    } else {
      found.layout ||= child.role === 'table' || child.role === 'heading';
      found.text += child.role === 'img' ? ` ${nameOf(child.element, 'img')} ` : ' ';
      flatten(child, found);
      found.text += ' ';
    }
  }
  return found;
}

function statesOf(node) {
  const { element, role } = node;
  const is = (name) => element.getAttribute(name) === 'true';
  const states = [];
  if (role === 'heading') states.push(`level=${parseInt(element.getAttribute('aria-level') ?? element.localName[1]) || 2}`);
  if (!node.acts) return states;
  const checked = checkedState(element);
  if (checked) states.push(checked === 'mixed' ? 'checked=mixed' : element.hasAttribute('aria-pressed') ? 'pressed' : 'checked');
  if (element.matches(':disabled') || is('aria-disabled')) states.push('disabled');
  if (is('aria-expanded') || (element.localName === 'summary' && parentElementOf(element)?.open === true)) states.push('expanded');
  if (is('aria-selected')) states.push('selected');
  if (is('aria-invalid')) states.push('invalid');
  if (element.localName === 'input' && /^(password|file|date|time|datetime-local|month|week|color)$/.test(element.type)) {
    states.push(`type=${element.type}`);
  }
  if (element.readOnly === true) states.push('readonly');
  if (element.getAttribute('draggable') === 'true') states.push('draggable');
  if (node.acts === 'scrolls') states.push('scrollable');
  return states;
}

// For a control with no name, the words that its author gave it.
function hintOf(element) {
  const source = element.getAttribute('src')?.startsWith('data:') ? '' : element.getAttribute('src');
  const hint = element.getAttribute('data-testid') || element.getAttribute('name') || element.getAttribute('id') ||
    element.getAttribute('class') || element.getAttribute('href') || source || element.localName;
  return ` (hint=${quote(shorten(tidy(hint), 40))})`;
}

class Outline {
  lines = [];
  secrets = [];

  constructor(ids, values, place) {
    this.ids = ids;
    this.place = place;
    this.values = values;
  }

  list(items, depth) {
    for (const item of items) {
      if (typeof item === 'string') this.lines.push([depth, `text ${quote(item)}`, 0, '']);
      else this.node(item, depth);
    }
  }

  node(node, depth) {
    const { element, role } = node;
    let [name, children] = role === 'row' ? this.row(node) : this.nameAndChildren(node);
    if (!node.acts && role !== 'iframe') {
      // Rows say that they are a table; its own line is needed only to part it from the one before.
      const followsRows = () => this.lines.findLast((line) => line[0] <= depth)?.[1].startsWith('row');
      const wrapper = role === 'table' ? !followsRows() : role === 'listitem' && children.length === 1;
      if (!name && (wrapper || CELL_ROLES.has(role) || !children.length) && !valueOf(element)) return this.list(children, depth);
    }
    const caption = node.acts && !(name && element.ownerSVGElement) ? outerLabelOf(element) : '';
    const states = [...statesOf(node), ...(node.acts && this.place ? [this.boxOf(element)] : [])];
    if (children.length === 1 && children[0] === tidy(valueOf(element))) children = [];
    const tail = states.map((state) => ` [${state}]`).join('') + (name.includes(caption) ? '' : ` (label=${quote(caption)})`) + this.value(element) + this.complaint(node) +
      (node.acts && !name && !children.length ? hintOf(element) : '');
    const line = [depth, name ? `${role} ${quote(name)}` : role, this.ids.get(element) ?? 0, tail];
    if (role === 'iframe') line.push(frameIds.get(element) ?? '');
    this.lines.push(line);
    if (element.localName === 'select') this.options(element, depth + 1);
    this.list(children, depth + 1);
  }

  boxOf(element) {
    const { x, y, width, height } = placedBox(this.place, drawnBox(element));
    return `box=${[x, y, width, height].map(Math.round)}`;
  }

  // The browser shows why it will not send a form in a bubble that is no part of the page. Its words may quote the value.
  complaint({ element, acts }) {
    if (!acts || !FIELD_TAGS.has(element.localName) || !element.validationMessage || !matchesIfKnown(element, ':user-invalid')) return '';
    return this.values ? ` (invalid=${quote(shorten(tidy(element.validationMessage), 200))})` : ' (invalid)';
  }

  nameAndChildren(node) {
    const { element, role } = node;
    const children = gathered(node.children);
    if (CELL_ROLES.has(role) && !node.acts) return ['', children];
    // A heading's name may hold text that is there for screen readers only; show what a person sees.
    const name = node.acts ? describe(element).name : role === 'heading' ? tidy(flatten(node).text) : nameOf(element, role);
    if (!name) return children.length === 1 && typeof children[0] === 'string' && !node.acts ? [children[0], []] : ['', children];
    const squeezed = name.replaceAll(' ', '');
    const repeats = (text) => squeezed.includes(text.replaceAll(' ', ''));
    const inside = flatten(node);
    if (!inside.layout && repeats(tidy(inside.text))) return [name, inside.own];
    return [name, children.filter((child) => typeof child !== 'string' || !repeats(child))];
  }

  row(node) {
    const cells = gathered(node.children);
    const flat = cells.map((cell) => (typeof cell === 'string' ? { text: cell, own: [] } : flatten(cell)));
    if (flat.some((cell) => cell.layout || cell.own.length > CELL_CONTROLS)) return ['', cells];
    const texts = flat.map((cell) => tidy(cell.text).replaceAll('|', '¦'));
    while (texts.length && !texts.at(-1)) texts.pop();
    return [texts.join('|'), cells.flatMap((cell, index) => (cell.acts ? [cell] : flat[index].own))];
  }

  value(element) {
    const value = valueOf(element);
    if (value && isPassword(element)) this.secrets.push(value);
    if (!value || !this.values) return '';
    const text = isPassword(element) ? '••••••••' : shorten(value, VALUE_CHARS);
    return ` (value=${quote(text).replace(/[\x00-\x1f\x7f-\x9f\u2028\u2029]/g, (char) => ({ '\n': '\\n', '\t': '\\t' })[char] ?? ' ')})`;
  }

  options(select, depth) {
    const options = [...select.options].filter((option) => !option.hidden);
    for (const option of options.slice(0, LISTED_OPTIONS)) {
      const states = (option.selected && this.values ? ' [selected]' : '') + (option.disabled ? ' [disabled]' : '');
      this.lines.push([depth, `option ${quote(tidy(option.label))}`, 0, states]);
    }
    if (options.length > LISTED_OPTIONS) this.lines.push([depth, `(${options.length - LISTED_OPTIONS} more options)`, 0, '']);
  }
}

// With `place`, the matrix from this frame to the top page, each ref has its box.
// With `elements`, it stops after that many, and says if it was `cut`.
export function outline(scope, values, place, elements) {
  const top = document.body ?? document.documentElement;
  if (!top) return { lines: [], secrets: [] };
  const whole = new Walk([], elements || Infinity);
  let tree = whole.run(top);
  const ids = issueIds(whole.acting);
  if (scope) {
    const part = new Walk();
    part.delegated = whole.delegated;
    tree = part.run(trusted(scope));
  }
  const made = new Outline(ids, values, place);
  made.list(gathered(tree), 0);
  return { lines: made.lines, secrets: made.secrets, cut: whole.left < 0 };
}
