// One pass over the page, giving a tree of nodes ({element, role, name, acts, children}) and runs of text.

import { pass } from '../base/cache';
import { tidy, words } from '../base/strings';
import { isListening, isScroller, listensTo, scrollsItself } from '../dom/listeners';
import { NOT_RENDERED, ancestor, childrenOf, contains, isElement, isText, parentOf, styleOf, unclobbered } from '../dom/tree';
import { escapedFrom, gapBetween, isConcealed, isRendered, isRoomy, isVisible, showsOwnText, usesMap } from '../dom/visibility';
import { HIDDEN_INPUTS, editorSurface, hasFallback, isBackingField, isOverlaid, isTerminal, standInFor } from '../semantics/custom-controls';
import { containers, textsOver } from '../semantics/describe';
import { segmentsOf } from '../semantics/field-kinds';
import { NAME_CHARS, nameOf } from '../semantics/names';
import { CONTROL_ROLES, FIELD_TAGS, OPAQUE_TAGS, isEcho, roleOf } from '../semantics/roles';
import { drawnText, isGutter } from '../semantics/text';

const UNLISTED_ROLES = words('generic paragraph rowgroup separator none document application');
const GRAB_CURSOR = /^(pointer|grab|grabbing|move|[a-z]+-resize)$/;
export const BREAK = '\n';

// The like children for which a container listens, or null if it listens for itself.
function delegatedItems(container) {
  let items = [container];
  while (items.length === 1 || items.at(-1)?.localName === 'tbody') {
    const children = childrenOf(items.at(-1));
    if (children.some((child) => isText(child) && child.data.trim())) return null;
    items = children.filter((child) => isElement(child) && isRendered(child));
  }
  const kind = (item) => `${item.localName} ${item.classList[0] ?? Object.keys(item.dataset ?? {})[0] ?? ''}`;
  const telling = items.length && (/^(li|tr)$/.test(items[0].localName) || !kind(items[0]).endsWith(' '));
  return telling && items.every((item) => kind(item) === kind(items[0])) ? items : null;
}

export class Walk {
  acting = []; // Every element that gets a ref.
  delegated = new Set();
  maps = new Set();
  editors = new Map(); // The input of each surface.
  labels = new Set(); // Text that names a shape.

  // It stops after `left` elements.
  constructor(also = [], left = Infinity) {
    this.left = left;
    this.also = new Set(also);
  }

  run(root) {
    const out = [];
    this.visit(root, out, { cursor: 'auto', inActing: false, muted: false });
    return out;
  }

  visit(element, out, outer) {
    const tag = element.localName;
    this.left--;
    if (NOT_RENDERED.has(tag) || tag === 'area' || this.labels.has(element)) return;
    const style = styleOf(element);
    const display = style.display;
    const isInput = FIELD_TAGS.has(tag) || element.getAttribute('role') === 'textbox';
    const stoodIn = isInput && !!standInFor(element);
    if (!stoodIn && (display === 'none' || isConcealed(element, style)) && !(isInput && isOverlaid(element))) {
      return this.visitConcealed(element, display, out, outer);
    }
    if (tag === 'br') return void out.push(BREAK);
    if ((isInput && isBackingField(element) && parseInt(style.zIndex) < 0) || isGutter(element)) return;
    if (stoodIn && editorSurface(element)) this.editors.set(editorSurface(element), element);
    const shown = style.visibility === 'visible' || stoodIn;
    const role = shown && !(isInput && isEcho(element, outer)) ? roleOf(element) : 'generic';
    const cursor = style.cursor;
    const reason = shown && this.acts(element, role, style, cursor !== outer.cursor && GRAB_CURSOR.test(cursor), outer);
    const listed = reason || !UNLISTED_ROLES.has(role);
    const block = !display.startsWith('inline') && display !== 'contents';
    const edge = display === 'inline' || display === 'contents' ? '' : block ? BREAK : ' ';
    const children = listed ? [] : out;
    const [firstRef, firstItem] = [this.acting.length, children.length];
    if (reason || this.also.has(element)) this.acting.push(element);
    if (reason && element.ownerSVGElement && !nameOf(element, role)) textsOver(element).forEach((text) => this.labels.add(text));
    if (!listed && edge) out.push(edge);
    if ((!OPAQUE_TAGS.has(tag) || hasFallback(element)) && !(role === 'textbox' && element.isContentEditable) && style.contentVisibility !== 'hidden') {
      const muted = outer.muted || (tag === 'label' && namesListedControl(element)) || (role === 'group' && reason === 'control');
      const inActing = outer.inActing || reason === 'control' || reason === 'cursor';
      this.visitChildren(element, style, children, { cursor, inActing, muted, control: reason === 'control' ? element : outer.control });
    }
    if (this.editors.has(element)) this.redraw(element, children, firstItem, firstRef + !!reason);
    if (listed) this.list({ element, role, acts: !!reason, children, block }, reason, firstRef, out, edge, outer);
    else if (edge) out.push(edge);
    if (tag === 'img' && element.useMap && shown) this.visitAreas(element, out);
  }

  visitConcealed(element, display, out, outer) {
    if (display === 'none' || !element.firstElementChild) return;
    const escaped = escapedFrom(element);
    const inputs = element.querySelectorAll(HIDDEN_INPUTS);
    const stoodIn = inputs.length === 1 && standInFor(inputs[0]) && !escaped.some((part) => contains(part, inputs[0]));
    for (const part of stoodIn ? [...escaped, inputs[0]] : escaped) this.visit(part, out, outer);
  }

  // Whether something that listens is a control, or only holds some, is known once its contents are.
  list(node, reason, firstRef, out, edge, outer) {
    const { element, role } = node;
    if (reason && reason !== 'control') {
      const inner = actingIn(node.children);
      const use = this.editors.has(element) || inner.some((each) => this.isEditorAsLarge(each, element)) ? null
        : reason === 'scrolls' ? 'scrolls' : useOf(node, reason, inner, outer.control);
      if (use === 'container') containers.add(element);
      node.acts = use === 'scrolls' || (!use && !this.editors.has(element) && isScroller(element, styleOf(element))) ? 'scrolls' : !!use;
      if (!node.acts && !this.also.has(element)) this.acting.splice(firstRef, 1);
    }
    if (node.acts || !UNLISTED_ROLES.has(role)) return void out.push(node);
    if (edge) out.push(edge);
    for (const child of node.children) out.push(child);
    if (edge) out.push(edge);
  }

  isEditorAsLarge({ element: input }, wrapper) {
    const surface = input.localName !== 'input' && pass.standIns.get(input);
    return !!surface && surface.offsetHeight * 1.2 > wrapper.offsetHeight;
  }

  // An editor's layers, gutter and scroll bars are one control. A terminal's rows are its text.
  redraw(surface, items, firstItem, firstRef) {
    const input = this.editors.get(surface);
    const own = (nodes) => nodes.flatMap((node) => (typeof node === 'string' ? []
      : node.element === input || node.role === 'alert' || (CONTROL_ROLES.has(node.role) && node.role !== 'canvas' && isInside(node.element, surface)) ? [node] : own(node.children)));
    const kept = own(items.splice(firstItem));
    const refs = new Set(kept.flatMap((node) => [node, ...actingIn(node.children, true)]).map((node) => node.element));
    this.acting.push(...this.acting.splice(firstRef).filter((element) => refs.has(element) || this.also.has(element)));
    items.push(...kept);
    if (isTerminal(input)) items.push(...drawnText(surface).split('\n').flatMap((line) => [line, BREAK]));
  }

  visitAreas(image, out) {
    const map = [...image.getRootNode().querySelectorAll('map')].find((each) => usesMap(image, each));
    if (!map || this.maps.has(map)) return;
    this.maps.add(map);
    for (const area of map.querySelectorAll('area[href]')) {
      out.push({ element: area, role: 'link', acts: true, children: [], block: false });
      this.acting.push(area);
    }
  }

  visitChildren(element, style, out, inner) {
    let showsText;
    for (const child of childrenOf(element)) {
      if (this.left < 0) return;
      if (isElement(child)) this.visit(child, out, inner);
      else if (isText(child) && !inner.muted) {
        const text = child.data;
        if (!/\S/.test(text)) out.push(' ');
        else if ((showsText ??= showsOwnText(style))) out.push(text.replaceAll(BREAK, ' '));
      }
    }
  }

  // Why it may be something to act on, or false.
  acts(element, role, style, newCursor, outer) {
    if (CONTROL_ROLES.has(role) || (role === 'group' && segmentsOf(element).length)) return 'control';
    if (element === document.body || element === document.documentElement) return false;
    if (element.localName === 'label' && element.control) return false;
    if (element.getAttribute('draggable') === 'true') return 'cursor';
    if (this.delegated.has(element)) return GRAB_CURSOR.test(style.cursor) ? 'cursor' : 'delegated';
    if (isListening(element) && !ancestor(parentOf(element), (at) => /^(a|button)$/.test(at.localName))) {
      const items = !newCursor && delegatedItems(element);
      if (!items) return GRAB_CURSOR.test(style.cursor) ? 'cursor' : 'listens';
      for (const item of items) if (!holdsOnlyAControl(item)) this.delegated.add(item);
      if (listensTo(element, /drop/) || element.localName === 'svg') return 'listens';
    }
    if (newCursor && !outer.inActing && !outer.muted) return 'cursor';
    if (scrollsItself(element, style)) return 'scrolls';
    return !outer.inActing && element.getAttribute('tabindex') !== null && element.tabIndex >= 0 && 'focuses';
  }
}

const isInside = (element, surface) => !gapBetween(element, surface);

// The outermost nodes that have refs or, if `deep`, all of them.
function actingIn(items, deep = false, found = []) {
  for (const item of items) {
    if (typeof item === 'string') continue;
    if (item.acts) found.push(item);
    if (deep || !item.acts) actingIn(item.children, deep, found);
  }
  return found;
}

const hasTextOutside = (items) => items.some((item) => (typeof item === 'string' ? /\S/.test(item) : !item.acts && hasTextOutside(item.children)));

const ONE_LINE_PIXELS = 72;
const LAYOUT_ROLES = words('toolbar menubar tablist tabpanel main banner navigation complementary contentinfo search form');
const CLICKED_ROLES = words('row listitem article cell gridcell columnheader rowheader heading');

// What something without a control's role is good for: 'control', 'container' or null.
function useOf({ element, role, children }, reason, inner, outerControl) {
  if (element.getAttribute('draggable') === 'true') return 'control';
  const ownText = hasTextOutside(children);
  const id = element.getAttribute('id');
  if (!inner.length && id && parentOf(element).querySelector(`[aria-labelledby~="${CSS.escape(id)}"]`) && reason === 'listens') return null; // A label.
  if (LAYOUT_ROLES.has(role) && reason !== 'cursor' && !listensTo(element, /drop/)) return null;
  if (!inner.length) return outerControl && ownText && tidy(element.textContent) === tidy(outerControl.textContent) ? null : 'control';
  if (element.localName === 'svg' && isRoomy(element)) return 'container';
  const coversOne = inner.length === 1 && !ownText && inner[0].acts === true;
  if (reason === 'cursor') return coversOne || (!ownText && !isListening(element) && styleOf(element).cursor === 'pointer') || inner.some((each) => roleOf(each.element) === 'combobox') ? null : 'control';
  if (listensTo(element, /drop/) && !coversOne) return 'container';
  if (reason === 'focuses' || !ownText) return null;
  if (CLICKED_ROLES.has(role)) return 'control';
  const clicks = reason === 'delegated' || listensTo(element, /click/) || element.hasAttribute('onclick');
  const alike = (other) => other?.localName === element.localName && other.getAttribute('class') === element.getAttribute('class') && isRendered(other);
  const repeated = element.hasAttribute('class') && [element.previousElementSibling, element.nextElementSibling].map(unclobbered).some(alike);
  const isField = ({ element: field }) => /^(textbox|combobox|searchbox|spinbutton|slider)$/.test(roleOf(field));
  return clicks && !inner.some(isField) && (repeated || element.getBoundingClientRect().height <= ONE_LINE_PIXELS) ? 'control' : null;
}

function holdsOnlyAControl(item) {
  const control = item.querySelector('a[href], button, input, select');
  return !!control && tidy(control.textContent) === tidy(item.textContent);
}

// Such a label's text is already on its control's line.
function namesListedControl(label) {
  const control = label.control;
  return !!control && !control.hasAttribute('aria-label') && !control.hasAttribute('aria-labelledby') &&
    label.textContent.length < NAME_CHARS && (isVisible(control) || !!standInFor(control));
}
