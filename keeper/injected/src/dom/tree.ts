// The page as it is rendered: the flat tree, through shadow roots.

import { pass } from '../base/cache';
import { engine } from '../base/engine';
import { Refusal } from '../base/refusal';

export const closedRoots = new WeakMap();
export const frameIds = new WeakMap();
const passwordFields = new WeakSet(); // A "show password" button changes the type, not the secret.

export const NOT_RENDERED = new Set(['script', 'style', 'template', 'noscript', 'head', 'title', 'desc', 'defs', 'datalist']);

export const isElement = (node) => node.nodeType === 1;
export const isText = (node) => node.nodeType === 3;
export const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);

const formProxies = new WeakMap();
const proxiedForms = new WeakMap();
export const unproxied = (node) => proxiedForms.get(node) ?? node;

// DOM clobbering: a form's field named `id` or `children` hides that property. Its proxy reads from the prototype.
// Every function here that finds nodes returns the proxy. The browser's own functions need `unproxied`.
export function unclobbered(node) {
  if (engine.formsAreUnclobbered || !(node instanceof HTMLFormElement)) return node;
  if (!formProxies.has(node)) {
    const get = (_, name) => {
      const value = Reflect.get(HTMLFormElement.prototype, name, node);
      return typeof value === 'function' ? (...args) => value.apply(node, args.map(unproxied)) : value;
    };
    formProxies.set(node, new Proxy({}, { get }));
    proxiedForms.set(formProxies.get(node), node);
  }
  return formProxies.get(node);
}

export const queryAll = (root, selector) => Array.from(root.querySelectorAll(selector), (element) => unclobbered(element));
export const parentElementOf = (node) => unclobbered(node.parentElement);
export const precedes = (node, other) => !!(node.compareDocumentPosition(unproxied(other)) & Node.DOCUMENT_POSITION_FOLLOWING);

export function styleOf(element) {
  let style = pass.styles.get(element);
  if (!style) pass.styles.set(element, (style = engine.computedStyle?.(element) ?? getComputedStyle(unproxied(element))));
  return style;
}

export function childrenOf(element) {
  const tag = element.localName;
  if (tag === 'slot' && element.assignedNodes?.().length) return Array.from(element.assignedNodes(), (node) => unclobbered(node));
  const children = [];
  for (let child = (rootOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push((child = unclobbered(child)));
  if (tag !== 'details' || element.open) return children;
  return children.filter((child) => child.localName === 'summary').slice(0, 1);
}

export function parentOf(node) {
  const parent = unclobbered(node.parentNode);
  if (!parent || parent.nodeType === 9) return null;
  if (parent.nodeType === 11) return parent.host ?? null;
  const slots = closedRoots.get(parent)?.querySelectorAll('slot');
  return node.assignedSlot ?? (slots && [...slots].find((slot) => slot.assignedNodes().includes(unproxied(node)))) ?? parent;
}

export function ancestor(node, test) {
  for (let at = unclobbered(node); at; at = parentOf(at)) if (test(at)) return at;
  return null;
}

export function contains(outer, node) {
  const wanted = unclobbered(outer);
  return !!ancestor(node, (at) => at === wanted);
}

// For selectors that some engines lack.
export function matchesIfKnown(element, selector) {
  try {
    return element.matches(selector);
  } catch {
    return false;
  }
}

export function allRoots(root = document, found = []) {
  found.push(root);
  for (const element of root.querySelectorAll('*')) {
    const inner = rootOf(unclobbered(element));
    if (inner) allRoots(inner, found);
  }
  return found;
}

export function elementAt(x, y) {
  if (engine.elementAt) return engine.elementAt(x, y);
  let hit = unclobbered(document.elementFromPoint(x, y));
  for (let root; hit && (root = rootOf(hit)); ) {
    // Over slotted text the top element is the host again, and the one that shows the text lies below it.
    const top = root.elementFromPoint(x, y);
    const inner = top === hit ? root.elementsFromPoint(x, y).find((found) => unclobbered(found).getRootNode() === root) : top;
    if (!inner) break;
    hit = unclobbered(inner);
  }
  return hit;
}

export function focusedElement() {
  let active = unclobbered(document.activeElement);
  while (active && rootOf(active)?.activeElement) active = unclobbered(rootOf(active).activeElement);
  return active;
}

export function isPassword(element) {
  if (element.localName === 'input' && element.type === 'password') passwordFields.add(element);
  return passwordFields.has(element);
}

export function select(selector) {
  if (engine.allElements && selector.endsWith(', :host *')) return engine.allElements();
  try {
    return allRoots().flatMap((root) => queryAll(root, selector));
  } catch {
    throw new Refusal('badSelector');
  }
}

export function innermost(matches) {
  const outer = new Set();
  for (const { element } of matches) {
    for (let at = parentOf(element); at && !outer.has(at); at = parentOf(at)) outer.add(at);
  }
  return matches.filter(({ element }) => !outer.has(element));
}

export const isFrame = (element) => /^i?frame$/.test(element.localName);

export const hasOwnDocument = (element) => /^(i?frame|embed|object)$/.test(element?.localName);

export const childElements = (parent) => Array.from(parent?.children ?? [], (child) => unclobbered(child));
export const siblingsOf = (element) => childElements(unclobbered(element.parentNode));
const WIDGET_DEPTH = 4; // How many wrappers may lie between an input and the box that is drawn for it.

export function wrappersOf(element) {
  const wrappers = [];
  for (let at = parentOf(element); at && at !== document.body && at.localName !== 'form' && wrappers.length < WIDGET_DEPTH; at = parentOf(at)) {
    wrappers.push(at);
  }
  return wrappers;
}

// A class with a colon is a utility for some state, such as `invalid:border-red`.
export function hasClassAmong(element, known) {
  const classes = (element.getAttribute('class') ?? '').split(/\s+/).filter((name) => !/:|^no[-_]/.test(name));
  return classes.some((name) => name.split(/[-_]+|(?<=[a-z])(?=[A-Z])/).some((part) => known.has(part.toLowerCase())));
}

const TEST_ID_ATTRIBUTES = ['data-testid', 'data-test-id', 'data-test'];
export const testIdOf = (element) => TEST_ID_ATTRIBUTES.map((name) => element.getAttribute(name)).find(Boolean) ?? null;
