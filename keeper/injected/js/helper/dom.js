// The page as it is rendered: the flat tree, through shadow roots.

const closedRoots = new WeakMap();
const listeners = new WeakMap();
const frameIds = new WeakMap();
const passwordFields = new WeakSet(); // A "show password" button changes the type, not the secret.

// Facts that hold only until the page next runs.
let pass;
const newPass = () => (pass = { styles: new Map(), labels: new Map(), standIns: new Map(), pieces: new Map(), described: new Map() });

const NOT_RENDERED = new Set(['script', 'style', 'template', 'noscript', 'head', 'title', 'desc', 'defs', 'datalist']);

const isElement = (node) => node.nodeType === 1;
const isText = (node) => node.nodeType === 3;
const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);
const tidy = (text) => text.replace(/[\s\x00-\x1f\x7f-\x9f]+/g, ' ').replace(/[\u200b\u00ad]/g, '').trim();
const shorten = (text, limit) => (text.length > limit ? [...text.slice(0, limit + 1)].slice(0, -1).join('') + '…' : text);
const quote = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;

const formProxies = new WeakMap();
const proxiedForms = new WeakMap();
const unproxied = (node) => proxiedForms.get(node) ?? node;

// DOM clobbering: a form's field named `id` or `children` hides that property. Its proxy reads from the prototype.
// Every function here that finds nodes returns the proxy. The browser's own functions need `unproxied`.
function unclobbered(node) {
  if (!(node instanceof HTMLFormElement)) return node;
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

const queryAll = (root, selector) => Array.from(root.querySelectorAll(selector), (element) => unclobbered(element));
const parentElementOf = (node) => unclobbered(node.parentElement);
const precedes = (node, other) => !!(node.compareDocumentPosition(unproxied(other)) & Node.DOCUMENT_POSITION_FOLLOWING);

function styleOf(element) {
  let style = pass.styles.get(element);
  if (!style) pass.styles.set(element, (style = getComputedStyle(unproxied(element))));
  return style;
}

function childrenOf(element) {
  const tag = element.localName;
  if (tag === 'slot' && element.assignedNodes?.().length) return Array.from(element.assignedNodes(), (node) => unclobbered(node));
  const children = [];
  for (let child = (rootOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push((child = unclobbered(child)));
  if (tag !== 'details' || element.open) return children;
  return children.filter((child) => child.localName === 'summary').slice(0, 1);
}

function parentOf(node) {
  const parent = unclobbered(node.parentNode);
  if (!parent || parent.nodeType === 9) return null;
  if (parent.nodeType === 11) return parent.host ?? null;
  const slots = closedRoots.get(parent)?.querySelectorAll('slot');
  return node.assignedSlot ?? (slots && [...slots].find((slot) => slot.assignedNodes().includes(unproxied(node)))) ?? parent;
}

function ancestor(node, test) {
  for (let at = unclobbered(node); at; at = parentOf(at)) if (test(at)) return at;
  return null;
}

function contains(outer, node) {
  const wanted = unclobbered(outer);
  return !!ancestor(node, (at) => at === wanted);
}

// For selectors that some engines lack.
function matchesIfKnown(element, selector) {
  try {
    return element.matches(selector);
  } catch {
    return false;
  }
}

function allRoots(root = document, found = []) {
  found.push(root);
  for (const element of root.querySelectorAll('*')) {
    const inner = rootOf(unclobbered(element));
    if (inner) allRoots(inner, found);
  }
  return found;
}

function elementAt(x, y) {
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

function focusedElement() {
  let active = unclobbered(document.activeElement);
  while (active && rootOf(active)?.activeElement) active = unclobbered(rootOf(active).activeElement);
  return active;
}

function isPassword(element) {
  if (element.localName === 'input' && element.type === 'password') passwordFields.add(element);
  return passwordFields.has(element);
}
