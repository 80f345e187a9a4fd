// The page as it is rendered: the flat tree through shadow roots, and what a person can see of it.

const closedRoots = new WeakMap();
const listeners = new WeakMap();
const frameIds = new WeakMap();
const passwordFields = new WeakSet(); // A "show password" button changes the type, not the secret.

// Facts that hold only until the page next runs.
let pass;
const newPass = () => (pass = { styles: new Map(), labels: new Map(), pieces: new Map(), described: new Map() });

const NOT_RENDERED = new Set(['script', 'style', 'template', 'noscript', 'head', 'title', 'desc', 'defs', 'datalist']);
const FAR_AWAY = 500;

const isElement = (node) => node.nodeType === 1;
const isText = (node) => node.nodeType === 3;
const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);
const tidy = (text) => text.replace(/[\s\x00-\x1f\x7f-\x9f]+/g, ' ').replace(/[\u200b\u00ad]/g, '').trim();
const shorten = (text, limit) => (text.length > limit ? [...text.slice(0, limit + 1)].slice(0, -1).join('') + '…' : text);
const quote = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;

function styleOf(element) {
  let style = pass.styles.get(element);
  if (!style) pass.styles.set(element, (style = getComputedStyle(element)));
  return style;
}

function childrenOf(element) {
  const tag = element.localName;
  if (tag === 'slot' && element.assignedNodes?.().length) return element.assignedNodes();
  const children = [];
  for (let child = (rootOf(element) ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  if (tag !== 'details' || element.open) return children;
  return children.filter((child) => child.localName === 'summary').slice(0, 1);
}

function parentOf(node) {
  const parent = node.parentNode;
  if (!parent || parent.nodeType === 9) return null;
  if (parent.nodeType === 11) return parent.host ?? null;
  const slots = closedRoots.get(parent)?.querySelectorAll('slot');
  return node.assignedSlot ?? (slots && [...slots].find((slot) => slot.assignedNodes().includes(node))) ?? parent;
}

function ancestor(node, test) {
  for (let at = node; at; at = parentOf(at)) if (test(at)) return at;
  return null;
}

const contains = (outer, node) => !!ancestor(node, (at) => at === outer);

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
    const inner = rootOf(element);
    if (inner) allRoots(inner, found);
  }
  return found;
}

function elementAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let root; hit && (root = rootOf(hit)); ) {
    // Over slotted text the top element is the host again, and the one that shows the text lies below it.
    const top = root.elementFromPoint(x, y);
    const inner = top === hit ? root.elementsFromPoint(x, y).find((found) => found.getRootNode() === root) : top;
    if (!inner) break;
    hit = inner;
  }
  return hit;
}

function focusedElement() {
  let active = document.activeElement;
  while (active && rootOf(active)?.activeElement) active = rootOf(active).activeElement;
  return active;
}

const isRendered = (element) => !NOT_RENDERED.has(element.localName) && styleOf(element).display !== 'none';

// Laid out, but put where nobody sees it: transparent, clipped to nothing or far off the page.
function isConcealed(element, style) {
  if (style.opacity === '0') return !element.getAnimations?.().length;
  const { position, overflowY } = style;
  if (position === 'static' && overflowY === 'visible') return false;
  if (element === document.body || element === document.documentElement || style.display === 'contents') return false;
  const box = element.getBoundingClientRect();
  if (overflowY !== 'visible' && style.display !== 'inline' && (box.width <= 1 || box.height <= 1)) {
    return !hasEscapingChild(element, position);
  }
  if (position === 'static') return false;
  if (/^rect\([01]px,? [01]px/.test(style.clip) || /^inset\((50|100)%\)/.test(style.clipPath)) return true;
  if (position === 'fixed' && box.width && box.height) {
    return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  }
  return (parseFloat(style.left) < -FAR_AWAY && box.right + scrollX < 0) ||
    (parseFloat(style.top) < -FAR_AWAY && box.bottom + scrollY < 0);
}

function hasEscapingChild(element, position) {
  const escapes = position === 'static' ? /fixed|absolute/ : /fixed/;
  return [...element.children].some((child) => escapes.test(styleOf(child).position));
}

function showsOwnText(style) {
  if (style.visibility !== 'visible' || parseFloat(style.fontSize) < 2) return false;
  if (parseFloat(style.textIndent) < -FAR_AWAY || parseFloat(style.marginLeft) < -FAR_AWAY * 4) return false;
  const { color } = style;
  if (color !== style.backgroundColor && !/^rgba\(.*, 0\)$/.test(color)) return true;
  return style.backgroundImage !== 'none' || style.textShadow !== 'none';
}

// An area of an image map has no box: it is drawn, and clicked, on the image that uses the map.
const usesMap = (image, map) => !!map && image.useMap === `#${map.name || map.id}`;
const imageOf = (area) => [...area.getRootNode().querySelectorAll('img[usemap]')].find((image) => usesMap(image, area.closest('map')) && hasBox(image));

function hasBox(element) {
  if (element.localName === 'area') return !!imageOf(element);
  if (styleOf(element).display === 'contents') return childrenOf(element).some((c) => isElement(c) && hasBox(c));
  return element.checkVisibility?.({ visibilityProperty: true }) !== false && boxesOf(element).length > 0;
}

// Its own boxes or, where it has none (a link around a floated image), those of what it holds.
function boxesOf(element) {
  const own = [...element.getClientRects()].filter((box) => box.width > 0 && box.height > 0);
  return own.length ? own : childrenOf(element).filter(isElement).flatMap(boxesOf);
}

const isVisible = (element) =>
  element.isConnected && hasBox(element) && !ancestor(element, (at) => isConcealed(at, styleOf(at)));

function isPassword(element) {
  if (element.localName === 'input' && element.type === 'password') passwordFields.add(element);
  return passwordFields.has(element);
}
