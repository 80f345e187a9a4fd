// One pass over the page, giving a tree of nodes and runs of text.

import { normalizeWhiteSpace, wordSet } from '../base/strings';
import type { DomElement, Root, Style } from '../base/types';
import { isListening, isScroller, listensTo, scrollsItself } from '../dom/listeners';
import {
  ancestor,
  childrenOf,
  contains,
  contentRoot,
  isElement,
  isText,
  NOT_RENDERED,
  parentOf,
  queryAll,
  safeNode,
  styleOf,
} from '../dom/tree';
import {
  gapBetween,
  hasUsableSize,
  isRendered,
  isVisible,
  isVisuallyHidden,
  showsOwnText,
  usesMap,
  visibleDescendantsOf,
} from '../dom/visibility';
import {
  customControlOf,
  customControls,
  editorSurface,
  HIDDEN_INPUTS,
  hasFallback,
  isBackingField,
  isTerminal,
  isTransparentOverlay,
} from '../semantics/custom-controls';
import { containers, textsOver } from '../semantics/describe';
import { segmentsOf } from '../semantics/field-kinds';
import { NAME_CHARS, nameOf } from '../semantics/names';
import { CONTROL_ROLES, FIELD_TAGS, mirrorsCombobox, OPAQUE_TAGS, roleOf } from '../semantics/roles';
import { partsOfRow } from '../semantics/tables';
import { editorText, isGutter } from '../semantics/text';

export interface WalkNode {
  element: DomElement;
  role: string;
  interactive: boolean | 'scrolls';
  children: WalkItem[];
  block: boolean;
}

export type WalkItem = WalkNode | string;

// Why an element may be interactive.
type Reason = 'control' | 'cursor' | 'delegated' | 'listens' | 'scrolls' | 'focuses';

// What an element takes from its ancestors.
interface Inherited {
  cursor: string;
  inInteractive: boolean;
  hidesText: boolean;
  control?: DomElement;
}

const UNLISTED_ROLES = wordSet('generic paragraph rowgroup separator none document application');
const GRAB_CURSOR = /^(pointer|grab|grabbing|move|[a-z]+-resize)$/;
export const BREAK = '\n';

// The like children for which a container listens, or null if it listens for itself.
function delegatedItems(container: DomElement): DomElement[] | null {
  let items = [container];
  while (items.length === 1 || items.at(-1)?.localName === 'tbody') {
    const children = childrenOf(items.at(-1)!);
    if (children.some((child) => isText(child) && child.data.trim())) return null;
    items = children.filter(isElement).filter(isRendered);
  }
  const kind = (item: DomElement) =>
    `${item.localName} ${item.classList[0] ?? Object.keys(item.dataset ?? {})[0] ?? ''}`;
  const distinctive = items.length && (/^(li|tr)$/.test(items[0].localName) || !kind(items[0]).endsWith(' '));
  return distinctive && items.every((item) => kind(item) === kind(items[0])) ? items : null;
}

export class DomWalk {
  interactiveElements: DomElement[] = []; // Every element that gets a ref.
  delegated = new Set<DomElement>();
  maps = new Set<DomElement>();
  editors = new Map<DomElement, DomElement>(); // The input of each surface.
  labels = new Set<DomElement>(); // Text that names a shape.
  rowParts = new Set<DomElement>(); // Listed with another part of their row.
  rowPartHolders = new Set<DomElement>();
  left: number;
  also: Set<DomElement>;

  // It stops after `left` elements.
  constructor(also: DomElement[] = [], left = Infinity) {
    this.left = left;
    this.also = new Set(also);
  }

  run(root: DomElement) {
    const out: WalkItem[] = [];
    this.visit(root, out, { cursor: 'auto', inInteractive: false, hidesText: false });
    return out;
  }

  visit(element: DomElement, out: WalkItem[], outer: Inherited): void {
    const tag = element.localName;
    this.left--;
    if (NOT_RENDERED.has(tag) || tag === 'area' || this.labels.has(element) || this.rowParts.has(element)) return;
    const style = styleOf(element);
    const display = style.display;
    const isInput = FIELD_TAGS.has(tag) || element.getAttribute('role') === 'textbox';
    const hasCustomControl = isInput && !!customControlOf(element);
    if (
      !hasCustomControl &&
      (display === 'none' || isVisuallyHidden(element, style)) &&
      !(isInput && isTransparentOverlay(element))
    ) {
      return this.visitVisuallyHidden(element, display, out, outer);
    }
    if (tag === 'br') return void out.push(BREAK);
    if ((isInput && isBackingField(element) && parseInt(style.zIndex) < 0) || isGutter(element)) return;
    if (hasCustomControl && editorSurface(element)) this.editors.set(editorSurface(element)!, element);
    const shown = style.visibility === 'visible' || hasCustomControl;
    const role = shown && !(isInput && mirrorsCombobox(element, outer)) ? roleOf(element) : 'generic';
    const cursor = style.cursor;
    const reason =
      shown && this.reasonToList(element, role, style, cursor !== outer.cursor && GRAB_CURSOR.test(cursor), outer);
    const listed = reason || !UNLISTED_ROLES.has(role);
    const block = !display.startsWith('inline') && display !== 'contents';
    const edge = display === 'inline' || display === 'contents' ? '' : block ? BREAK : ' ';
    const children: WalkItem[] = listed ? [] : out;
    const [firstRef, firstItem] = [this.interactiveElements.length, children.length];
    if (reason || this.also.has(element)) this.interactiveElements.push(element);
    if (reason && element.ownerSVGElement && !nameOf(element, role))
      for (const text of textsOver(element)) this.labels.add(text);
    if (!listed && edge) out.push(edge);
    if (
      (!OPAQUE_TAGS.has(tag) || hasFallback(element)) &&
      !(role === 'textbox' && element.isContentEditable) &&
      style.contentVisibility !== 'hidden'
    ) {
      const hidesText =
        outer.hidesText ||
        (tag === 'label' && namesListedControl(element)) ||
        (role === 'group' && reason === 'control');
      const inInteractive = outer.inInteractive || reason === 'control' || reason === 'cursor';
      const inner = { cursor, inInteractive, hidesText, control: reason === 'control' ? element : outer.control };
      if (role === 'row') this.visitRow(element, style, children, inner);
      else this.visitChildren(element, style, children, inner);
    }
    if (this.editors.has(element)) this.collapseEditor(element, children, firstItem, firstRef + (reason ? 1 : 0));
    if (listed)
      this.list({ element, role, interactive: !!reason, children, block }, reason, firstRef, out, edge, outer);
    else if (edge) out.push(edge);
    if (tag === 'img' && element.useMap && shown) this.visitAreas(element, out);
  }

  visitVisuallyHidden(element: DomElement, display: string, out: WalkItem[], outer: Inherited): void {
    if (display === 'none' || !element.firstElementChild) return;
    const escaped = visibleDescendantsOf(element);
    const inputs = element.querySelectorAll<DomElement>(HIDDEN_INPUTS);
    const hasCustomControl =
      inputs.length === 1 && customControlOf(inputs[0]) && !escaped.some((part) => contains(part, inputs[0]));
    for (const part of hasCustomControl ? [...escaped, inputs[0]] : escaped) this.visit(part, out, outer);
  }

  // Whether something that listens is a control, or only holds some, is known once its contents are.
  list(
    node: WalkNode,
    reason: Reason | false,
    firstRef: number,
    out: WalkItem[],
    edge: string,
    outer: Inherited,
  ): void {
    const { element, role } = node;
    if (reason && reason !== 'control') {
      const inner = interactiveIn(node.children);
      const use =
        this.editors.has(element) ||
        this.rowPartHolders.has(element) ||
        inner.some((each) => this.isEditorAsLarge(each, element))
          ? null
          : reason === 'scrolls'
            ? 'scrolls'
            : interactionOf(node, reason, inner, outer.control);
      if (use === 'container') containers.add(element);
      node.interactive =
        use === 'scrolls' || (!use && !this.editors.has(element) && isScroller(element, styleOf(element)))
          ? 'scrolls'
          : !!use;
      if (!node.interactive && !this.also.has(element)) this.interactiveElements.splice(firstRef, 1);
    }
    if (node.interactive || !UNLISTED_ROLES.has(role)) return void out.push(node);
    if (edge) out.push(edge);
    for (const child of node.children) out.push(child);
    if (edge) out.push(edge);
  }

  isEditorAsLarge({ element: input }: WalkNode, wrapper: DomElement) {
    const surface = input.localName !== 'input' && customControls.get(input);
    return !!surface && surface.offsetHeight * 1.2 > wrapper.offsetHeight;
  }

  // An editor's layers, gutter and scroll bars are one control. A terminal's rows are its text.
  collapseEditor(surface: DomElement, items: WalkItem[], firstItem: number, firstRef: number) {
    const input = this.editors.get(surface);
    const own = (nodes: WalkItem[]): WalkNode[] =>
      nodes.flatMap((node) =>
        typeof node === 'string'
          ? []
          : node.element === input ||
              node.role === 'alert' ||
              (CONTROL_ROLES.has(node.role) && node.role !== 'canvas' && isInside(node.element, surface))
            ? [node]
            : own(node.children),
      );
    const kept = own(items.splice(firstItem));
    const refs = new Set(
      kept.flatMap((node) => [node, ...interactiveIn(node.children, true)]).map((node) => node.element),
    );
    this.interactiveElements.push(
      ...this.interactiveElements.splice(firstRef).filter((element) => refs.has(element) || this.also.has(element)),
    );
    items.push(...kept);
    if (isTerminal(input!))
      items.push(
        ...editorText(surface)
          .split('\n')
          .flatMap((line) => [line, BREAK]),
      );
  }

  visitAreas(image: DomElement, out: WalkItem[]) {
    const map = queryAll(image.getRootNode() as Root, 'map').find((each) => usesMap(image, each));
    if (!map || this.maps.has(map)) return;
    this.maps.add(map);
    for (const area of queryAll(map, 'area[href]')) {
      out.push({ element: area, role: 'link', interactive: true, children: [], block: false });
      this.interactiveElements.push(area);
    }
  }

  visitRow(row: DomElement, style: Style, out: WalkItem[], inner: Inherited) {
    for (const part of partsOfRow(row)) {
      if (part !== row) this.rowParts.add(part);
      for (let at = parentOf(part)!; !contains(at, row); at = parentOf(at)!) this.rowPartHolders.add(at);
      this.visitChildren(part, style, out, inner);
    }
  }

  visitChildren(element: DomElement, style: Style, out: WalkItem[], inner: Inherited) {
    let showsText: boolean | undefined;
    for (const child of childrenOf(element)) {
      if (this.left < 0) return;
      if (isElement(child)) this.visit(child, out, inner);
      else if (isText(child) && !inner.hidesText) {
        const text = child.data;
        if (!/\S/.test(text)) out.push(' ');
        else if ((showsText ??= showsOwnText(style))) out.push(text.replaceAll(BREAK, ' '));
      }
    }
  }

  // Why it may be interactive, or false.
  reasonToList(element: DomElement, role: string, style: Style, newCursor: boolean, outer: Inherited): Reason | false {
    if (CONTROL_ROLES.has(role) || (role === 'group' && segmentsOf(element).length)) return 'control';
    if (element === document.body || element === document.documentElement) return false;
    if (element.localName === 'label' && element.control) return false;
    if (element.getAttribute('draggable') === 'true') return 'cursor';
    if (this.delegated.has(element)) return GRAB_CURSOR.test(style.cursor) ? 'cursor' : 'delegated';
    if (isListening(element) && !ancestor(parentOf(element), (at) => /^(a|button)$/.test(at.localName))) {
      const items = !newCursor && delegatedItems(element);
      if (!items) return GRAB_CURSOR.test(style.cursor) ? 'cursor' : 'listens';
      for (const item of items) if (!wrapsOnlyAControl(item)) this.delegated.add(item);
      if (listensTo(element, /drop/) || element.localName === 'svg') return 'listens';
    }
    if (newCursor && !outer.inInteractive && !outer.hidesText) return 'cursor';
    if (scrollsItself(element, style)) return 'scrolls';
    return !outer.inInteractive && element.getAttribute('tabindex') !== null && element.tabIndex >= 0 && 'focuses';
  }
}

export function walkPage(also: DomElement[] = []): DomWalk {
  const walk = new DomWalk(also);
  walk.run(contentRoot());
  return walk;
}

const isInside = (element: DomElement, surface: DomElement) => !gapBetween(element, surface);

// The outermost nodes that have refs or, if `deep`, all of them.
function interactiveIn(items: WalkItem[], deep = false, found: WalkNode[] = []): WalkNode[] {
  for (const item of items) {
    if (typeof item === 'string') continue;
    if (item.interactive) found.push(item);
    if (deep || !item.interactive) interactiveIn(item.children, deep, found);
  }
  return found;
}

const hasTextOutside = (items: WalkItem[]): boolean =>
  items.some((item) =>
    typeof item === 'string' ? /\S/.test(item) : !item.interactive && hasTextOutside(item.children),
  );

const ONE_LINE_PIXELS = 72;
const LAYOUT_ROLES = wordSet(
  'toolbar menubar tablist tabpanel main banner navigation complementary contentinfo search form',
);
const CLICKED_ROLES = wordSet('row listitem article cell gridcell columnheader rowheader heading');

// What something without a control's role is good for: 'control', 'container' or null.
function interactionOf(
  { element, role, children }: WalkNode,
  reason: Reason | false,
  inner: WalkNode[],
  outerControl: DomElement | undefined,
): 'control' | 'container' | null {
  if (element.getAttribute('draggable') === 'true') return 'control';
  const ownText = hasTextOutside(children);
  const id = element.getAttribute('id');
  if (
    !inner.length &&
    id &&
    parentOf(element)!.querySelector(`[aria-labelledby~="${CSS.escape(id)}"]`) &&
    reason === 'listens'
  )
    return null; // A label.
  if (LAYOUT_ROLES.has(role) && reason !== 'cursor' && !listensTo(element, /drop/)) return null;
  if (!inner.length)
    return outerControl &&
      ownText &&
      normalizeWhiteSpace(element.textContent) === normalizeWhiteSpace(outerControl.textContent)
      ? null
      : 'control';
  if (element.localName === 'svg' && hasUsableSize(element)) return 'container';
  const coversOne = inner.length === 1 && !ownText && inner[0].interactive === true;
  if (reason === 'cursor')
    return coversOne ||
      (!ownText && !isListening(element) && styleOf(element).cursor === 'pointer') ||
      inner.some((each) => roleOf(each.element) === 'combobox')
      ? null
      : 'control';
  if (listensTo(element, /drop/) && !coversOne) return 'container';
  if (reason === 'focuses' || !ownText) return null;
  if (CLICKED_ROLES.has(role)) return 'control';
  const clicks = reason === 'delegated' || listensTo(element, /click/) || element.hasAttribute('onclick');
  const alike = (other: DomElement | null) =>
    other?.localName === element.localName &&
    other.getAttribute('class') === element.getAttribute('class') &&
    isRendered(other);
  const repeated =
    element.hasAttribute('class') &&
    [element.previousElementSibling, element.nextElementSibling].map(safeNode).some(alike);
  const isField = ({ element: field }: WalkNode) =>
    /^(textbox|combobox|searchbox|spinbutton|slider)$/.test(roleOf(field));
  return clicks && !inner.some(isField) && (repeated || element.getBoundingClientRect().height <= ONE_LINE_PIXELS)
    ? 'control'
    : null;
}

function wrapsOnlyAControl(item: DomElement): boolean {
  const control = item.querySelector('a[href], button, input, select');
  return !!control && normalizeWhiteSpace(control.textContent) === normalizeWhiteSpace(item.textContent);
}

// Such a label's text is already on its control's line.
function namesListedControl(label: DomElement): boolean {
  const control = label.control;
  return (
    !!control &&
    !control.hasAttribute('aria-label') &&
    !control.hasAttribute('aria-labelledby') &&
    label.textContent.length < NAME_CHARS &&
    (isVisible(control) || !!customControlOf(control))
  );
}
