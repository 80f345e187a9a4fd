// The walk's tree as snapshot lines: [depth, 'role name', id or 0, what follows the ref, child frame's id].

import { engine } from '../base/engine';
import { watchNextFrame } from '../base/scheduling';
import { normalizeWhiteSpace, quote, truncate } from '../base/strings';
import type { DomElement, ElementId, Matrix } from '../base/types';
import { contentRoot, frameIds, hidesValue, matchesIfKnown, parentElementOf } from '../dom/tree';
import { transformBox } from '../input/frames';
import { visibleBox } from '../input/hit-target';
import { issueIds, resolveRef } from '../refs/records';
import { BREAK, DomWalk, type WalkItem, type WalkNode } from '../refs/walk';
import { controlFrame } from '../semantics/custom-controls';
import { describe, outerLabelOf } from '../semantics/describe';
import { nameOf } from '../semantics/names';
import { CELL_ROLES, FIELD_TAGS, isComboboxLike } from '../semantics/roles';
import { checkedState } from '../semantics/states';
import { valueText, visibleText } from '../semantics/text';
import { documentVersion } from './version';

type SnapshotLine = [depth: number, head: string, id: ElementId, tail: string, childFrame?: string];

interface Snapshot {
  lines: SnapshotLine[];
  secrets: string[];
  cut?: boolean;
  version?: string | null;
  title?: string;
}

interface Flattened {
  text: string;
  own: WalkNode[];
  layout?: boolean;
}

const LISTED_OPTIONS = 50;
const VALUE_CHARS = 300;
const DROPDOWN_PIXELS = 80; // A taller frame is a card or a form that the dropdown is in.
const CELL_CONTROLS = 8; // A cell with more than this is page layout, not data.

// Joins runs of text into lines.
function joinTextRuns(items: WalkItem[]): WalkItem[] {
  const out: WalkItem[] = [];
  let run = '';
  const flush = () => {
    const line = run && normalizeWhiteSpace(run);
    if (line) out.push(line);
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
function flatten(node: WalkNode, found: Flattened = { text: '', own: [], layout: false }): Flattened {
  for (const child of node.children) {
    if (typeof child === 'string') found.text += child;
    else if (child.interactive || child.role === 'iframe' || child.role === 'alert') {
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

function statesOf(node: WalkNode): string[] {
  const { element, role } = node;
  const is = (name: string) => element.getAttribute(name) === 'true';
  const states: string[] = [];
  if (role === 'heading')
    states.push(`level=${parseInt(element.getAttribute('aria-level') ?? element.localName[1]) || 2}`);
  if (!node.interactive) return states;
  const checked = checkedState(element);
  if (checked)
    states.push(checked === 'mixed' ? 'checked=mixed' : element.hasAttribute('aria-pressed') ? 'pressed' : 'checked');
  if (element.matches(':disabled') || is('aria-disabled')) states.push('disabled');
  if (is('aria-expanded') || (element.localName === 'summary' && parentElementOf(element)?.open === true))
    states.push('expanded');
  if (is('aria-selected')) states.push('selected');
  if (!/^(false)?$/.test(element.getAttribute('aria-current') ?? '')) states.push('current');
  if (is('aria-invalid')) states.push('invalid');
  if (
    element.localName === 'input' &&
    /^(password|file|date|time|datetime-local|month|week|color)$/.test(element.type!)
  ) {
    states.push(`type=${element.type}`);
  }
  if (element.readOnly === true) states.push('readonly');
  if (element.getAttribute('draggable') === 'true') states.push('draggable');
  if (node.interactive === 'scrolls') states.push('scrollable');
  return states;
}

// For a control with no name: its test id, name, id or class.
function hintOf(element: DomElement): string {
  const source = element.getAttribute('src')?.startsWith('data:') ? '' : element.getAttribute('src');
  const hint =
    element.getAttribute('data-testid') ||
    element.getAttribute('name') ||
    element.getAttribute('id') ||
    element.getAttribute('class') ||
    element.getAttribute('href') ||
    source ||
    element.localName;
  return ` (hint=${quote(truncate(normalizeWhiteSpace(hint), 40))})`;
}

// Many dropdowns leave their input empty, and draw the choice beside it.
function drawnChoice(input: DomElement, labels: string[]): string {
  if (input.localName !== 'input' || !isComboboxLike(input) || engine.lacksGeometry) return '';
  const frame = controlFrame(input);
  if (frame.offsetHeight > DROPDOWN_PIXELS || input.getAttribute('aria-expanded') === 'true') return '';
  const texts = visibleText(frame, VALUE_CHARS).split('\n').map(normalizeWhiteSpace);
  const shown = texts.filter((text) => /[\p{L}\p{N}]/u.test(text) && !labels.includes(text)).join(', ');
  return shown && ` (shows=${quote(truncate(shown, VALUE_CHARS))})`;
}

class SnapshotRenderer {
  lines: SnapshotLine[] = [];
  secrets: string[] = [];
  ids: Map<DomElement, ElementId>;
  place: Matrix | null;
  values: boolean;

  constructor(ids: Map<DomElement, ElementId>, values: boolean, place: Matrix | null) {
    this.ids = ids;
    this.place = place;
    this.values = values;
  }

  list(items: WalkItem[], depth: number): void {
    for (const item of items) {
      if (typeof item === 'string') this.lines.push([depth, `text ${quote(item)}`, 0, '']);
      else this.node(item, depth);
    }
  }

  node(node: WalkNode, depth: number) {
    const { element, role } = node;
    let [name, children] = role === 'row' ? this.row(node) : this.nameAndChildren(node);
    if (!node.interactive && role !== 'iframe') {
      // Rows say that they are a table; its own line is needed only to part it from the one before.
      const followsRows = () => this.lines.findLast((line) => line[0] <= depth)?.[1].startsWith('row');
      const wrapper = role === 'table' ? !followsRows() : role === 'listitem' && children.length === 1;
      if (!name && (wrapper || CELL_ROLES.has(role) || !children.length) && !valueText(element))
        return this.list(children, depth);
    }
    const caption = node.interactive && !(name && element.ownerSVGElement) ? outerLabelOf(element) : '';
    const states = [...statesOf(node), ...(node.interactive && this.place ? [this.boxOf(element)] : [])];
    if (children.length === 1 && children[0] === normalizeWhiteSpace(valueText(element))) children = [];
    const tail =
      states.map((state) => ` [${state}]`).join('') +
      (name.includes(caption) ? '' : ` (label=${quote(caption)})`) +
      (this.value(element) || (this.values && node.interactive ? drawnChoice(element, [name, caption]) : '')) +
      this.validationError(node) +
      (node.interactive && !name && !children.length ? hintOf(element) : '');
    const line: SnapshotLine = [depth, name ? `${role} ${quote(name)}` : role, this.ids.get(element) ?? 0, tail];
    if (role === 'iframe') line.push(frameIds.get(element) ?? '');
    this.lines.push(line);
    if (element.localName === 'select') this.options(element, depth + 1);
    this.list(children, depth + 1);
  }

  boxOf(element: DomElement) {
    const { x, y, width, height } = transformBox(this.place!, visibleBox(element));
    return `box=${[x, y, width, height].map(Math.round)}`;
  }

  // The browser shows a validation message in a bubble outside the DOM. The message may quote the value.
  validationError({ element, interactive }: WalkNode) {
    if (
      !interactive ||
      !FIELD_TAGS.has(element.localName) ||
      !element.validationMessage ||
      !matchesIfKnown(element, ':user-invalid')
    )
      return '';
    return this.values
      ? ` (invalid=${quote(truncate(normalizeWhiteSpace(element.validationMessage), 200))})`
      : ' (invalid)';
  }

  nameAndChildren(node: WalkNode): [string, WalkItem[]] {
    const { element, role } = node;
    const children = joinTextRuns(node.children);
    if (CELL_ROLES.has(role) && !node.interactive) return ['', children];
    // A heading's name may hold text that is there for screen readers only; show what a person sees.
    const name = node.interactive
      ? describe(element).name
      : role === 'heading'
        ? normalizeWhiteSpace(flatten(node).text)
        : nameOf(element, role);
    if (!name)
      return children.length === 1 && typeof children[0] === 'string' && !node.interactive
        ? [children[0], []]
        : ['', children];
    const squeezed = name.replaceAll(' ', '');
    const repeats = (text: string) => squeezed.includes(text.replaceAll(' ', ''));
    const inside = flatten(node);
    if (!inside.layout && repeats(normalizeWhiteSpace(inside.text))) return [name, inside.own];
    return [name, children.filter((child) => typeof child !== 'string' || !repeats(child))];
  }

  row(node: WalkNode): [string, WalkItem[]] {
    const cells = joinTextRuns(node.children);
    const flat: Flattened[] = cells.map((cell) => (typeof cell === 'string' ? { text: cell, own: [] } : flatten(cell)));
    if (flat.some((cell) => cell.layout || cell.own.length > CELL_CONTROLS)) return ['', cells];
    const texts = flat.map((cell) => normalizeWhiteSpace(cell.text).replaceAll('|', '¦'));
    while (texts.length && !texts.at(-1)) texts.pop();
    return [
      texts.join('|'),
      cells.flatMap((cell, index) => (typeof cell !== 'string' && cell.interactive ? [cell] : flat[index].own)),
    ];
  }

  value(element: DomElement) {
    const value = valueText(element);
    if (value && hidesValue(element)) this.secrets.push(value);
    if (!value || !this.values) return '';
    const text = hidesValue(element) ? '••••••••' : truncate(value, VALUE_CHARS);
    return ` (value=${quote(text).replace(/[\x00-\x1f\x7f-\x9f\u2028\u2029]/g, (char) => ({ '\n': '\\n', '\t': '\\t' })[char] ?? ' ')})`;
  }

  options(select: DomElement, depth: number) {
    const options = [...select.options!].filter((option) => !option.hidden);
    for (const option of options.slice(0, LISTED_OPTIONS)) {
      const states = (option.selected && this.values ? ' [selected]' : '') + (option.disabled ? ' [disabled]' : '');
      this.lines.push([depth, `option ${quote(normalizeWhiteSpace(option.label))}`, 0, states]);
    }
    if (options.length > LISTED_OPTIONS)
      this.lines.push([depth, `(${options.length - LISTED_OPTIONS} more options)`, 0, '']);
  }
}

// With `place`, the matrix from this frame to the top page, each ref has its box.
// With `elements`, it stops after that many, and says if it was `cut`.
export function snapshot(
  scope: ElementId,
  values: boolean,
  place: Matrix | null,
  elements: number | undefined,
): Snapshot {
  const whole = new DomWalk([], elements || Infinity);
  let tree = whole.run(contentRoot());
  const ids = issueIds(whole.interactiveElements);
  if (scope) {
    const part = new DomWalk();
    part.delegated = whole.delegated;
    tree = part.run(resolveRef(scope));
  }
  const made = new SnapshotRenderer(ids, values, place);
  made.list(joinTextRuns(tree), 0);
  watchNextFrame();
  return {
    lines: made.lines,
    secrets: made.secrets,
    cut: whole.left < 0,
    version: documentVersion(),
    title: document.title,
  };
}
