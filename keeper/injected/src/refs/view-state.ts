// What a lone element acts on. An app may show another record in the same elements, and says so in its heading, or in its
// address and the words before the element.

import { pass } from '../base/cache';
import { shorten, tidy, words } from '../base/strings';
import { ancestor, isText, parentElementOf, parentOf, unclobbered, unproxied } from '../dom/tree';
import { hasBox } from '../dom/visibility';
import { HEADINGS, roleOf } from '../semantics/roles';
import { isRow, withoutClocks } from './rows';

const SITE_FRAME = words('navigation banner contentinfo complementary search');
const TITLE_BAR_CHILDREN = 4;
const CAPTION_TEXTS = 3;
const CAPTION_STEPS = 40;

// The heading that an element comes under, unless it is part of the site's frame.
function headingOver(element) {
  pass.headings ??= new Map();
  const passed = [];
  let found = null;
  for (let at = element; at; ) {
    if (pass.headings.has(at)) {
      found = pass.headings.get(at);
      break;
    }
    passed.push(at);
    const before = unclobbered(at.previousElementSibling);
    if (before && (found = headingIn(before))) break;
    at = before ?? parentOf(at);
    if (!before && at && SITE_FRAME.has(roleOf(at))) break;
  }
  for (const at of passed) pass.headings.set(at, found);
  return found;
}

// A large neighbour's heading is that neighbour's own.
function headingIn(element) {
  if (element.childElementCount > TITLE_BAR_CHILDREN || SITE_FRAME.has(roleOf(element)) || isRow(element)) return null;
  const heading = element.matches(HEADINGS) ? element : element.querySelector(`:scope > ${HEADINGS}, :scope > * > ${HEADINGS}`);
  return heading && hasBox(heading) ? heading : null;
}

const headingText = (heading) => shorten(tidy(heading?.textContent ?? ''), 200);

// A query or a plain fragment is more often a filter or a scroll position than another record.
const routeNow = () => location.pathname + (/^#[!/]/.test(location.hash) ? location.hash.split('?')[0] : '');

// The last words before an element, other than those of controls.
function captionOf(element) {
  const walker = document.createTreeWalker(element.getRootNode()); // Every node counts as a step, which bounds the walk.
  walker.currentNode = unproxied(element);
  const texts = [];
  for (let step = 0; step < CAPTION_STEPS && texts.length < CAPTION_TEXTS && walker.previousNode(); step++) {
    const node = unclobbered(walker.currentNode);
    const wordy = isText(node) && /\S/.test(node.data);
    if (wordy && !parentElementOf(node)?.closest('script, style, title, button, select')) texts.unshift(node.data.slice(-200));
  }
  return shorten(tidy(texts.join(' ')), 200);
}

export function subjectOf(element) {
  const heading = headingOver(element);
  return {
    heading: heading && new WeakRef(heading), text: headingText(heading), caption: captionOf(element),
    url: location.href, route: routeNow(), href: element.getAttribute('href'),
  };
}

// Null, or the words that show the element to be about something else now.
export function subjectChange(subject, element) {
  const { href } = subject;
  if (/^(?!#$|javascript:)./.test(href ?? '') && href === element.getAttribute('href')) return null; // A link is where it leads.
  return headingChange(subject, element) ?? captionChange(subject, element);
}

function headingChange({ heading, text, url }, element) {
  if (!heading) return null;
  // While the address stays, a small number is a count.
  const key = (words) => withoutClocks(words).replace(url === location.href ? /\b\d{1,3}\b/g : /$^/, '#');
  const held = heading.deref();
  const now = headingText(held?.isConnected && hasBox(held) ? held : headingOver(element));
  return now && key(now) !== key(text) ? now : null;
}

function captionChange({ caption, route }, element) {
  if (!caption || route === routeNow() || ancestor(element, (at) => SITE_FRAME.has(roleOf(at)))) return null;
  const now = captionOf(element);
  return now && withoutClocks(now) !== withoutClocks(caption) ? now : null;
}
