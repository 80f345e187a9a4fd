// The pieces that the four parts share.

/** @import { Action } from './actions.js' */
/** @import { Child, VNode } from './types.js' */
import { perform } from './actions.js';
import { h } from './dom.js';
import { fromNow, fullTime, number } from './format.js';
import { changed, state } from './state.js';

/**
 * `subject` completes its name for a screen reader. It keeps the focus while it is disabled.
 * @type {(label: string, subject: string, action: Action, options?: { look?: string, disabled?: boolean }) => VNode}
 */
export function button(label, subject, action, { look, disabled } = {}) {
  const name = `${label}: ${subject}`;
  const isBusy = state.pending.has(name);
  const isOff = isBusy || disabled || !!state.outage;
  const onclick = isOff ? null : () => perform(name, action);
  const aria = { 'aria-label': name, 'aria-disabled': isOff && 'true', 'aria-busy': isBusy && 'true' };
  return h('button', { key: label, type: 'button', class: look, onclick, ...aria }, label);
}

/** @type {(workflow: string, stamp: string) => VNode} */
export function reportLink(workflow, stamp) {
  const href = `report/${encodeURIComponent(workflow)}/${encodeURIComponent(stamp)}`;
  return h('a.button', { href, target: '_blank', rel: 'noopener', 'aria-label': `Report: ${workflow}` }, 'Report');
}

export const time = (/** @type {string} */ timestamp) =>
  h('time', { datetime: timestamp, title: fullTime(timestamp) }, fromNow(timestamp));

/** @type {(tone: string, ...text: Child[]) => VNode} */
export const status = (tone, ...text) => h('span.status', {}, h(`span.dot.${tone}`), h('span', {}, text));

/** Short facts in a line, with dots between them. @type {(...facts: Child[]) => VNode} */
export const facts = (...facts) =>
  h(
    'p.facts',
    {},
    facts.filter(Boolean).map((fact) => h('span', {}, fact)),
  );

/** A hint has its commands between backticks. @param {string} text */
export const withCode = (text) => text.split('`').map((part, index) => (index % 2 ? h('code', {}, part) : part));

/** @type {(jpeg: string, alt: string) => VNode} */
export const picture = (jpeg, alt) => h('img', { src: `data:image/jpeg;base64,${jpeg}`, alt });

/** @type {(id: string, title: string, tools: Child, ...body: Child[]) => VNode} */
export const section = (id, title, tools, ...body) =>
  h(
    'section',
    { key: id, id, 'aria-labelledby': `${id}-title` },
    h('div.section-head', {}, h('h2', { id: `${id}-title` }, title), tools),
    body,
  );

export const emptyNote = (/** @type {string} */ text) => h('p.panel.empty', {}, withCode(text));

/** @param {string} id */
export function toggleExpanded(id) {
  if (!state.expanded.delete(id)) state.expanded.add(id);
  changed();
}

/**
 * The first few items, and a button for the rest.
 * @template Item
 * @param {string} selector The list's.
 * @param {string} noun What the items are, in the plural.
 * @param {Item[]} items
 * @param {number} few
 * @param {(item: Item) => VNode} draw
 */
export function shortList(selector, noun, items, few, draw) {
  const isWhole = state.expanded.has(noun);
  const label = isWhole ? `Show fewer ${noun}` : `Show all ${number(items.length)} ${noun}`;
  const more = h('button.quiet.more', { key: noun, type: 'button', onclick: () => toggleExpanded(noun) }, label);
  const list = h(selector, { key: noun }, (isWhole ? items : items.slice(0, few)).map(draw));
  return [items.length > 0 && list, items.length > few && more];
}
