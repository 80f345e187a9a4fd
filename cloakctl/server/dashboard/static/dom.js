// The page is described anew after each change, and only the differences reach the DOM. So focus, selection and
// half-typed filters outlast an update. A string always becomes a text node, never markup.

/** @import { Child, VNode } from './types.js' */

/** @type {(children: Child[], into?: (VNode | string)[]) => (VNode | string)[]} */
function flattened(children, into = []) {
  for (const child of children) {
    if (Array.isArray(child)) flattened(child, into);
    else if (child) into.push(child);
  }
  return into;
}

/**
 * `h('p.muted', {}, 'text')`. A child with a `key` keeps its element when its siblings come and go.
 * @type {(selector: string, props?: VNode['props'], ...children: Child[]) => VNode}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  return { tag, props: { class: classes.join(' ') || null, ...props }, children: flattened(children) };
}

/**
 * A `draw` that returns the same node again while `inputs` gives the same JSON. Such a node is not compared at all.
 * @template Item
 * @param {(item: Item) => VNode} draw
 * @param {(item: Item) => [key: string, ...unknown[]]} inputs
 * @returns {(item: Item) => VNode}
 */
export function memo(draw, inputs) {
  /** @type {Map<string, { json: string, node: VNode }>} */
  const known = new Map();
  return (item) => {
    const given = inputs(item);
    const json = JSON.stringify(given);
    let found = known.get(given[0]);
    if (found?.json !== json) known.set(given[0], (found = { json, node: draw(item) }));
    return found.node;
  };
}

/** @type {WeakMap<Node, VNode>} */
const drawn = new WeakMap();

/** @type {(node: VNode | string | undefined) => string} */
const identity = (node) => (typeof node === 'object' ? `${node.tag} ${node.props.key ?? ''}` : 'text');

/** @type {(element: Element, node: VNode) => void} */
function update(element, node) {
  const last = drawn.get(element);
  if (last === node) return;
  const before = last?.props ?? {};
  for (const name of Object.keys({ ...before, ...node.props })) {
    const value = node.props[name] ?? null;
    if (name === 'key' || value === before[name]) continue;
    if (name.startsWith('on')) Object.assign(element, { [name]: value });
    else if (value === null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  drawn.set(element, node);
  patch(element, node.children);
}

/** @type {(parent: Element, children: (VNode | string)[]) => void} */
export function patch(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of parent.childNodes) {
    const id = child instanceof Text || drawn.has(child) ? identity(drawn.get(child)) : 'foreign';
    unused.set(id, [...(unused.get(id) ?? []), child]);
  }
  const wanted = children.map((node) => {
    const reused = unused.get(identity(node))?.shift();
    if (typeof node === 'string') {
      if (reused && reused.nodeValue !== node) reused.nodeValue = node;
      return reused ?? new Text(node);
    }
    const element = /** @type {Element} */ (reused ?? document.createElement(node.tag));
    update(element, node);
    return element;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
