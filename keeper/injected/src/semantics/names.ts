// Accessible names, after the accname specification.

import { pass } from '../base/cache';
import { shorten, tidy } from '../base/strings';
import { NOT_RENDERED, childrenOf, isElement, isText, styleOf, unclobbered, unproxied } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { FIELD_TAGS, NAMED_BY_CONTENT } from './roles';

const CAPTIONS = { fieldset: 'legend', table: 'caption', figure: 'figcaption', svg: 'title', __proto__: null };
export const NAME_CHARS = 300;

// `element.labels` searches the whole document each time, which makes a walk quadratic.
export function labelsOf(element) {
  const root = element.getRootNode();
  let byControl = pass.labels.get(root);
  if (!byControl) {
    pass.labels.set(root, (byControl = new Map()));
    for (const label of root.querySelectorAll('label')) {
      if (label.control) byControl.set(label.control, [...(byControl.get(label.control) ?? []), label]);
    }
  }
  return byControl.get(element) ?? [];
}

// What names it from outside: aria-labelledby, aria-label or a <label>.
export function labelOf(element, subject = element) {
  const root = element.getRootNode();
  const ids = element.getAttribute('aria-labelledby')?.trim().split(/\s+/) ?? [];
  const sources = ids.map((id) => unclobbered(root.getElementById?.(id))).filter(Boolean);
  const text = (source) => source.getAttribute('aria-label') || contentText(source, subject, !isRendered(source));
  return tidy(sources.map(text).join(' ')) || tidy(element.getAttribute('aria-label') ?? '') ||
    tidy(labelsOf(element).map(text).join(' '));
}

export function nativeName(element) {
  const tag = element.localName;
  if (tag === 'img' || tag === 'area') return element.getAttribute('alt');
  if (tag === 'input') {
    const fallback = { submit: 'Submit', reset: 'Reset', button: '', image: 'Submit' }[element.type];
    if (element.type === 'file') return 'Choose File';
    return fallback === undefined ? '' : element.getAttribute('alt') || element.getAttribute('value') || fallback;
  }
  const captionTag = element.ownerSVGElement ? 'title' : CAPTIONS[tag];
  const caption = captionTag && [...element.children].find((child) => child.localName === captionTag);
  return caption ? contentText(caption, element, captionTag === 'title') : '';
}

export function nameOf(element, role) {
  const name = labelOf(element) || tidy(nativeName(element) ?? '') ||
    (NAMED_BY_CONTENT.has(role) && tidy(contentText(element, element))) ||
    tidy(element.getAttribute('title') || element.getAttribute('placeholder') ||
      element.getAttribute('aria-placeholder') || element.getAttribute('data-placeholder') || '');
  return shorten(name, NAME_CHARS);
}

function generated(element, which) {
  const { content, display, visibility } = getComputedStyle(unproxied(element), which);
  // Icon fonts draw with private-use characters, which say nothing.
  const text = /"((?:[^"\\]|\\.)*)"$/.exec(content)?.[1].replace(/\\(.)/g, '$1').replace(/[\ue000-\uf8ff]/g, '') ?? '';
  return display === 'none' || visibility === 'hidden' ? '' : display === 'inline' ? text : ` ${text} `;
}

function contentText(element, subject, withHidden = false) {
  let text = generated(element, '::before');
  const shown = withHidden || styleOf(element).visibility === 'visible';
  for (const child of childrenOf(element)) {
    if (text.length > NAME_CHARS * 20) break;
    if (isText(child)) text += shown ? child.data : '';
    else if (isElement(child) && child !== subject) text += embeddedText(child, subject, withHidden);
  }
  return text + generated(element, '::after');
}

function embeddedText(element, subject, withHidden) {
  const tag = element.localName;
  if (NOT_RENDERED.has(tag) || (!withHidden && (!isRendered(element) || element.getAttribute('aria-hidden') === 'true'))) {
    return '';
  }
  const own = FIELD_TAGS.has(tag) ? nativeName(element) : element.getAttribute('aria-label') || nativeName(element);
  const inner = own || (FIELD_TAGS.has(tag) ? '' : contentText(element, subject, withHidden));
  const text = inner.trim() ? inner : element.getAttribute('title') ?? inner;
  return tag !== 'br' && /^(inline|contents)$/.test(styleOf(element).display) && !own ? text : ` ${text} `;
}
