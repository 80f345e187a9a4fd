// The page as it is rendered: the flat tree, through shadow roots.

import { ActionError } from '../base/action-error';
import { observeRoot } from '../base/activity';
import { callCache } from '../base/cache';
import { engine } from '../base/engine';
import type { DomElement, Style } from '../base/types';

// What a search of the DOM gives, once it has been through `safeNode`.
type Found<T> = T extends Element ? DomElement : T;

const styles = callCache<DomElement, Style>();

export const closedRoots = new WeakMap<Node, ShadowRoot>();
export const frameIds = new WeakMap<DomElement, string>();
const passwordFields = new WeakSet<DomElement>(); // A "show password" button changes the type, not the secret.
export const secretFields = new WeakSet<DomElement>(); // They were given a password or a code from the vault.

export const NOT_RENDERED = new Set([
  'script',
  'style',
  'template',
  'noscript',
  'head',
  'title',
  'desc',
  'defs',
  'datalist',
]);

export const isElement = (node: Node): node is DomElement => node.nodeType === 1;
export const isText = (node: Node): node is Text => node.nodeType === 3;
export const rootOf = (element: DomElement) => element.shadowRoot ?? closedRoots.get(element);

const FormElement = globalThis.HTMLFormElement; // Looking up a global of the window is slow, and every node is tested.
const formProxies = new WeakMap<Node, Node>();
const proxiedForms = new WeakMap<Node, Node>();
export const rawNode = <T extends Node>(node: T) => (proxiedForms.get(node) ?? node) as T;

// DOM clobbering: a form's field named `id` or `children` hides that property. Its proxy reads from the prototype.
// Every function here that finds nodes returns the proxy. The browser's own functions need `rawNode`.
export function safeNode<T extends Node | null | undefined>(node: T): Found<T> {
  if (engine.lacksFormClobbering || !(node instanceof FormElement)) return node as Found<T>;
  if (!formProxies.has(node)) {
    const get = (_: object, name: string | symbol): unknown => {
      const value: unknown = Reflect.get(HTMLFormElement.prototype, name, node);
      return typeof value === 'function' ? (...args: Node[]) => value.apply(node, args.map(rawNode)) : value;
    };
    formProxies.set(node, new Proxy({}, { get }) as Node);
    proxiedForms.set(formProxies.get(node)!, node);
  }
  return formProxies.get(node) as Found<T>;
}

// A document has no element until its first bytes arrive, whatever the typings say. It then reads as an empty page.
export const contentRoot = () =>
  (document.body ?? document.documentElement ?? document.createElement('html')) as DomElement;
export const pageScroller = () =>
  (document.scrollingElement ?? document.documentElement ?? contentRoot()) as DomElement;

export const queryAll = (root: ParentNode, selector: string) =>
  Array.from(root.querySelectorAll(selector), (element) => safeNode(element));
export const parentElementOf = (node: Node) => safeNode(node.parentElement);
export const precedes = (node: Node, other: Node) =>
  !!(node.compareDocumentPosition(rawNode(other)) & Node.DOCUMENT_POSITION_FOLLOWING);

export function styleOf(element: DomElement): CSSStyleDeclaration {
  let style = styles.get(element);
  if (!style) styles.set(element, (style = engine.computedStyle?.(element) ?? getComputedStyle(rawNode(element))));
  return style;
}

export function childrenOf(element: DomElement): Node[] {
  const tag = element.localName;
  if (tag === 'slot' && element.assignedNodes?.().length)
    return Array.from(element.assignedNodes(), (node) => safeNode(node));
  const children: Node[] = [];
  const root = rootOf(element);
  if (root) observeRoot(root);
  for (let child: Node | null = (root ?? element).firstChild; child; child = child.nextSibling)
    children.push((child = safeNode(child)));
  if (tag !== 'details' || element.open) return children;
  return children.filter((child) => isElement(child) && child.localName === 'summary').slice(0, 1);
}

export function parentOf(node: Node): DomElement | null {
  const parent = safeNode(node.parentNode);
  if (!parent || parent.nodeType === 9) return null;
  if (parent.nodeType === 11) return ((parent as ShadowRoot).host as DomElement | undefined) ?? null;
  const slots = closedRoots.get(parent)?.querySelectorAll('slot');
  return (
    (node as Element | Text).assignedSlot ??
    (slots && [...slots].find((slot) => slot.assignedNodes().includes(rawNode(node)))) ??
    (parent as DomElement)
  );
}

export function ancestor(node: Node | null | undefined, test: (at: DomElement) => unknown): DomElement | null {
  for (let at = safeNode(node) as DomElement | null | undefined; at; at = parentOf(at)) if (test(at)) return at;
  return null;
}

export function contains(outer: Node | null | undefined, node: Node | null | undefined): boolean {
  const wanted = safeNode(outer);
  return !!ancestor(node, (at) => at === wanted);
}

export const eitherContains = (one: Node, other: Node) => contains(one, other) || contains(other, one);

// For selectors that some engines lack.
export function matchesIfKnown(element: DomElement, selector: string): boolean {
  try {
    return element.matches(selector);
  } catch {
    return false;
  }
}

export function allRoots(root: ParentNode = document, found: ParentNode[] = []): ParentNode[] {
  found.push(root);
  for (const element of root.querySelectorAll('*')) {
    const inner = rootOf(safeNode(element));
    if (inner) allRoots(inner, found);
  }
  return found;
}

export function elementAt(x: number, y: number): DomElement | null {
  if (engine.elementAt) return engine.elementAt(x, y);
  let hit = safeNode(document.elementFromPoint(x, y));
  for (let root: ShadowRoot | undefined; hit && (root = rootOf(hit)); ) {
    // Over slotted text the top element is the host again, and the one that shows the text lies below it.
    const top = root.elementFromPoint(x, y);
    const inner =
      top === hit ? root.elementsFromPoint(x, y).find((found) => safeNode(found).getRootNode() === root) : top;
    if (!inner) break;
    hit = safeNode(inner);
  }
  return hit;
}

export function focusedElement(): DomElement | null {
  let active = safeNode(document.activeElement);
  while (active && rootOf(active)?.activeElement) active = safeNode(rootOf(active)!.activeElement);
  return active;
}

export function isPassword(element: DomElement): boolean {
  if (element.localName === 'input' && element.type === 'password') passwordFields.add(element);
  return passwordFields.has(element);
}

export const hidesValue = (element: DomElement) => isPassword(element) || secretFields.has(element);

export function queryDeep(selector: string): DomElement[] {
  if (engine.allElements && selector.endsWith(', :host *')) return engine.allElements();
  try {
    return allRoots().flatMap((root) => queryAll(root, selector));
  } catch {
    throw new ActionError('badSelector');
  }
}

export function innermost<T extends { element: DomElement }>(matches: T[]): T[] {
  const outer = new Set<DomElement>();
  for (const { element } of matches) {
    for (let at = parentOf(element); at && !outer.has(at); at = parentOf(at)) outer.add(at);
  }
  return matches.filter(({ element }) => !outer.has(element));
}

export const isFrame = (element: DomElement) => /^i?frame$/.test(element.localName);

export const hasOwnDocument = (element: DomElement | null | undefined) =>
  /^(i?frame|embed|object)$/.test(element?.localName ?? '');

export const childElements = (parent: ParentNode | null) =>
  Array.from(parent?.children ?? [], (child) => safeNode(child));
export const siblingsOf = (element: DomElement) => childElements(safeNode(element.parentNode));
const WIDGET_DEPTH = 4; // How many wrappers may lie between an input and the box that is drawn for it.

export function wrappersOf(element: DomElement): DomElement[] {
  const wrappers: DomElement[] = [];
  for (
    let at = parentOf(element);
    at && at !== document.body && at.localName !== 'form' && wrappers.length < WIDGET_DEPTH;
    at = parentOf(at)
  ) {
    wrappers.push(at);
  }
  return wrappers;
}

// A class with a colon is a utility for some state, such as `invalid:border-red`.
export function hasClassAmong(element: DomElement, known: Set<string>): boolean {
  const classes = (element.getAttribute('class') ?? '').split(/\s+/).filter((name) => !/:|^no[-_]/.test(name));
  return classes.some((name) => name.split(/[-_]+|(?<=[a-z])(?=[A-Z])/).some((part) => known.has(part.toLowerCase())));
}

const TEST_ID_ATTRIBUTES = ['data-testid', 'data-test-id', 'data-test'];
export const testIdOf = (element: DomElement) =>
  TEST_ID_ATTRIBUTES.map((name) => element.getAttribute(name)).find(Boolean) ?? null;
