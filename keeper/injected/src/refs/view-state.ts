// Which record a single-page app shows. It may reuse the same elements for another, and then its heading changes, or
// both its route and the text before the element do.

import { callCache } from '../base/cache';
import { normalizeWhiteSpace, truncate, wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, isText, parentElementOf, parentOf, rawNode, safeNode } from '../dom/tree';
import { hasBox } from '../dom/visibility';
import { HEADINGS, roleOf } from '../semantics/roles';
import { isRow, maskClocks } from './rows';

export interface ViewState {
  heading: WeakRef<DomElement> | null;
  text: string;
  caption: string;
  url: string;
  route: string;
  href: string | null;
}

const headings = callCache<DomElement, DomElement | null>();

const LANDMARK_ROLES = wordSet('navigation banner contentinfo complementary search');
const TITLE_BAR_CHILDREN = 4;
const CAPTION_TEXTS = 3;
const CAPTION_STEPS = 40;

// The heading that an element comes under, unless it is in a navigation, banner or similar landmark.
function headingOver(element: DomElement): DomElement | null {
  const passed: DomElement[] = [];
  let found: DomElement | null = null;
  for (let at: DomElement | null = element; at; ) {
    if (headings.has(at)) {
      found = headings.get(at) ?? null;
      break;
    }
    passed.push(at);
    const before: DomElement | null = safeNode(at.previousElementSibling);
    if (before && (found = headingIn(before))) break;
    at = before ?? parentOf(at);
    if (!before && at && LANDMARK_ROLES.has(roleOf(at))) break;
  }
  for (const at of passed) headings.set(at, found);
  return found;
}

// A large neighbour's heading is that neighbour's own.
function headingIn(element: DomElement): DomElement | null {
  if (element.childElementCount > TITLE_BAR_CHILDREN || LANDMARK_ROLES.has(roleOf(element)) || isRow(element))
    return null;
  const heading = element.matches(HEADINGS)
    ? element
    : element.querySelector<DomElement>(`:scope > ${HEADINGS}, :scope > * > ${HEADINGS}`);
  return heading && hasBox(heading) ? heading : null;
}

const headingText = (heading: DomElement | null) => truncate(normalizeWhiteSpace(heading?.textContent ?? ''), 200);

// A query or a plain fragment is more often a filter or a scroll position than another record.
const routeNow = () => location.pathname + (/^#[!/]/.test(location.hash) ? location.hash.split('?')[0] : '');

// The last words before an element, other than those of controls.
function captionOf(element: DomElement): string {
  // Every node counts as a step, which bounds the walk.
  const walker = document.createTreeWalker(element.getRootNode());
  walker.currentNode = rawNode(element);
  const texts: string[] = [];
  for (let step = 0; step < CAPTION_STEPS && texts.length < CAPTION_TEXTS && walker.previousNode(); step++) {
    const node = safeNode(walker.currentNode);
    const wordy = isText(node) && /\S/.test(node.data);
    if (wordy && !parentElementOf(node)?.closest('script, style, title, button, select'))
      texts.unshift(node.data.slice(-200));
  }
  return truncate(normalizeWhiteSpace(texts.join(' ')), 200);
}

export function viewStateOf(element: DomElement): ViewState {
  const heading = headingOver(element);
  return {
    heading: heading && new WeakRef(heading),
    text: headingText(heading),
    caption: captionOf(element),
    url: location.href,
    route: routeNow(),
    href: element.getAttribute('href'),
  };
}

// The new heading or caption if the view has changed, else null.
export function viewStateChange(viewState: ViewState, element: DomElement): string | null {
  const { href } = viewState;
  // A link is where it leads.
  if (/^(?!#$|javascript:)./.test(href ?? '') && href === element.getAttribute('href')) return null;
  return headingChange(viewState, element) ?? captionChange(viewState, element);
}

function headingChange({ heading, text, url }: ViewState, element: DomElement): string | null {
  if (!heading) return null;
  // While the address stays, a small number is a count.
  const key = (title: string) => maskClocks(title).replace(url === location.href ? /\b\d{1,3}\b/g : /$^/, '#');
  const held = heading.deref();
  const now = headingText(held?.isConnected && hasBox(held) ? held : headingOver(element));
  return now && key(now) !== key(text) ? now : null;
}

function captionChange({ caption, route }: ViewState, element: DomElement): string | null {
  if (!caption || route === routeNow() || ancestor(element, (at) => LANDMARK_ROLES.has(roleOf(at)))) return null;
  const now = captionOf(element);
  return now && maskClocks(now) !== maskClocks(caption) ? now : null;
}
