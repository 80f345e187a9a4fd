// Accessible names, after the accname specification.

import { callCache } from '../base/cache';
import { normalizeWhiteSpace, truncate } from '../base/strings';
import type { DomElement, Root } from '../base/types';
import { childElements, childrenOf, isElement, isText, NOT_RENDERED, rawNode, safeNode, styleOf } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { FIELD_TAGS, NAMED_BY_CONTENT } from './roles';

const CAPTIONS: Record<string, string | null> = {
  fieldset: 'legend',
  table: 'caption',
  figure: 'figcaption',
  svg: 'title',
  __proto__: null,
};
export const NAME_CHARS = 300;
const BUTTON_NAMES: Record<string, string | undefined> = {
  submit: 'Submit',
  reset: 'Reset',
  button: '',
  image: 'Submit',
};

const labelsByRoot = callCache<Root, Map<DomElement, DomElement[]>>();

// `element.labels` searches the whole document each time, which makes a walk quadratic.
export function labelsOf(element: DomElement): DomElement[] {
  const root = element.getRootNode() as Root;
  let byControl = labelsByRoot.get(root);
  if (!byControl) {
    labelsByRoot.set(root, (byControl = new Map()));
    for (const label of root.querySelectorAll('label')) {
      if (label.control) byControl.set(label.control, [...(byControl.get(label.control) ?? []), label]);
    }
  }
  return byControl.get(element) ?? [];
}

// What names it from outside: aria-labelledby, aria-label or a <label>.
export function labelOf(element: DomElement, rootNode = element): string {
  const root = element.getRootNode() as Root;
  const ids = element.getAttribute('aria-labelledby')?.trim().split(/\s+/) ?? [];
  const sources = ids.map((id) => safeNode(root.getElementById?.(id))).filter((source) => !!source);
  const text = (source: DomElement) =>
    source.getAttribute('aria-label') || contentText(source, rootNode, !isRendered(source));
  return (
    normalizeWhiteSpace(sources.map(text).join(' ')) ||
    normalizeWhiteSpace(element.getAttribute('aria-label') ?? '') ||
    normalizeWhiteSpace(labelsOf(element).map(text).join(' '))
  );
}

export function nativeName(element: DomElement): string | null {
  const tag = element.localName;
  if (tag === 'img' || tag === 'area') return element.getAttribute('alt');
  if (tag === 'input') {
    const fallback = BUTTON_NAMES[element.type!];
    if (element.type === 'file') return 'Choose File';
    return fallback === undefined ? '' : element.getAttribute('alt') || element.getAttribute('value') || fallback;
  }
  const captionTag = element.ownerSVGElement ? 'title' : CAPTIONS[tag];
  const caption = captionTag && childElements(element).find((child) => child.localName === captionTag);
  return caption ? contentText(caption, element, captionTag === 'title') : '';
}

export function nameOf(element: DomElement, role: string): string {
  const name =
    labelOf(element) ||
    normalizeWhiteSpace(nativeName(element) ?? '') ||
    (NAMED_BY_CONTENT.has(role) && normalizeWhiteSpace(contentText(element, element))) ||
    normalizeWhiteSpace(
      element.getAttribute('title') ||
        element.getAttribute('placeholder') ||
        element.getAttribute('aria-placeholder') ||
        element.getAttribute('data-placeholder') ||
        '',
    );
  return truncate(name, NAME_CHARS);
}

function pseudoElementText(element: DomElement, which: string): string {
  const style = getComputedStyle(rawNode(element), which);
  const { content } = style;
  if (content === 'none') return '';
  const { display, visibility } = style;
  // Icon fonts draw with private-use characters, which say nothing.
  const text =
    /"((?:[^"\\]|\\.)*)"$/
      .exec(content)?.[1]
      .replace(/\\(.)/g, '$1')
      .replace(/[\ue000-\uf8ff]/g, '') ?? '';
  return display === 'none' || visibility === 'hidden' ? '' : display === 'inline' ? text : ` ${text} `;
}

function contentText(element: DomElement, rootNode: DomElement, withHidden = false): string {
  let text = pseudoElementText(element, '::before');
  const shown = withHidden || styleOf(element).visibility === 'visible';
  for (const child of childrenOf(element)) {
    if (text.length > NAME_CHARS * 20) break;
    if (isText(child)) text += shown ? child.data : '';
    else if (isElement(child) && child !== rootNode) text += embeddedText(child, rootNode, withHidden);
  }
  return text + pseudoElementText(element, '::after');
}

function embeddedText(element: DomElement, rootNode: DomElement, withHidden: boolean): string {
  const tag = element.localName;
  if (
    NOT_RENDERED.has(tag) ||
    (!withHidden && (!isRendered(element) || element.getAttribute('aria-hidden') === 'true'))
  ) {
    return '';
  }
  const own = FIELD_TAGS.has(tag) ? nativeName(element) : element.getAttribute('aria-label') || nativeName(element);
  const inner = own || (FIELD_TAGS.has(tag) ? '' : contentText(element, rootNode, withHidden));
  const text = inner.trim() ? inner : (element.getAttribute('title') ?? inner);
  return tag !== 'br' && /^(inline|contents)$/.test(styleOf(element).display) && !own ? text : ` ${text} `;
}
