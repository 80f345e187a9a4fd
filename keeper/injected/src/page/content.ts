// The page as text, markup and links. A child frame leaves a mark that Python replaces with its content.

import { normalizeWhiteSpace, wordSet } from '../base/strings';
import type { DomElement, ElementId, Style } from '../base/types';
import {
  childrenOf,
  contains,
  contentRoot,
  focusedElement,
  hidesValue,
  isElement,
  isFrame,
  isText,
  queryDeep,
  styleOf,
} from '../dom/tree';
import { isRendered, isVisible, showsOwnText } from '../dom/visibility';
import { editorKind, readText } from '../forms/editors';
import { factsOf } from '../healing/relocate';
import { resolveRef } from '../refs/records';
import { editorSurface, hasFallback, isShown, isTerminal } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor, kindOf } from '../semantics/field-kinds';
import { isControl } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';
import {
  displayedPartsOf,
  FRAME_MARK,
  frameMark,
  inputOfEditor,
  isMonospace,
  keepsSpaces,
  pageText,
  valueText,
  visibleText,
} from '../semantics/text';

const KEPT_ATTRIBUTES = ['alt', 'title', 'colspan', 'rowspan', 'start', 'role', 'lang'];
const VOID_TAGS = wordSet('br hr img');
const SKIPPED_MARKUP = wordSet('input select textarea svg canvas video audio object embed');

const escapeMarkup = (text: string) =>
  text.replaceAll(FRAME_MARK, '').replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

// Code keeps its lines and indentation, whether its markup is a <pre>, a field or a <div> for each line.
const isCodeBlock = (element: DomElement, style: Style) =>
  element.localName === 'pre' ||
  element.localName === 'textarea' ||
  (keepsSpaces(style) &&
    isMonospace(style) &&
    !/^(inline|contents|table)/.test(style.display) &&
    element !== document.body);

function visibleMarkup(element: DomElement): string {
  const tag = element.localName;
  if (isFrame(element)) return frameMark(element);
  const style = styleOf(element);
  if (isCodeBlock(element, style) || inputOfEditor(element)) {
    const code = pageText(element, true);
    return (
      code &&
      `<pre>${code
        .split(FRAME_MARK)
        .map((part, index) => (index % 2 ? FRAME_MARK + part + FRAME_MARK : escapeMarkup(part)))
        .join('')}</pre>`
    );
  }
  if (SKIPPED_MARKUP.has(tag) && !hasFallback(element)) {
    return tag === 'select'
      ? escapeMarkup(valueText(element))
      : tag === 'svg' && element.querySelector('text')
        ? escapeMarkup(` ${normalizeWhiteSpace(visibleText(element))} `)
        : '';
  }
  const name =
    /^[a-z][a-z0-9]*$/.test(tag) && !/^(slot|body|form|canvas)$/.test(tag)
      ? tag
      : /^(inline|contents)/.test(style.display)
        ? 'span'
        : 'div';
  const attributes = KEPT_ATTRIBUTES.filter((key) => element.hasAttribute(key)).map((key) => [
    key,
    element.getAttribute(key)!,
  ]);
  if (tag === 'a' && /^(https?|mailto|tel):/.test(element.href!)) attributes.push(['href', element.href!]);
  if (tag === 'img' && /^https?:/.test(element.src!)) attributes.push(['src', element.src!]);
  const open = `<${name}${attributes.map(([key, value]) => ` ${key}="${escapeMarkup(value)}"`).join('')}>`;
  if (VOID_TAGS.has(name)) return open;
  const textMarkup = (text: string) =>
    keepsSpaces(style) ? escapeMarkup(text).replaceAll('\n', '<br>') : escapeMarkup(text);
  const inner = childrenOf(element).map((child) =>
    isElement(child)
      ? displayedPartsOf(child).map(visibleMarkup).join('')
      : isText(child) && showsOwnText(style)
        ? textMarkup(child.data)
        : '',
  );
  const gap = /^inline-/.test(style.display) && isControl(element) ? ' ' : ''; // Buttons side by side are not one word.
  return `${gap}${open}${inner.join('')}</${name}>${gap}`;
}

function linksIn(scope: DomElement): { text: string; href: string | null }[] {
  return queryDeep('a[href]')
    .filter((link) => contains(scope, link) && isVisible(link))
    .map((link) => ({
      text: describe(link).name,
      href: typeof link.href === 'string' ? link.href : link.getAttribute('href'),
    }));
}

// Frameworks copy a password field's value into its attribute.
function markupOf(element: DomElement, inner = false): string {
  let markup = inner ? element.innerHTML : element.outerHTML;
  const serialized = (value: string) =>
    Object.assign(document.createElement('input'), { defaultValue: value }).outerHTML.slice(7, -1);
  for (const field of [element, ...element.querySelectorAll('input')].filter(hidesValue)) {
    if (field.defaultValue) markup = markup.replaceAll(serialized(field.defaultValue), 'value="••••••••"');
  }
  return markup;
}

// An editor draws only the lines in view. Asked about by itself, it is read whole.
function wholeEditor(element: DomElement): string | null {
  const field = fieldFor(element);
  const heights = [(editorSurface(field) ?? field).offsetHeight, element.offsetHeight];
  const isAll =
    field === element || (editorKind(field) === 'code' && Math.min(...heights) * 1.5 > Math.max(...heights));
  return kindOf(field) === 'text' && isAll && !isTerminal(field) && !hidesValue(field) ? readText(field).value : null;
}

export function content(
  id: ElementId,
  form: 'text' | 'textWithValues' | 'visibleHtml' | 'links' | 'html',
): string | { text: string; href: string | null }[] {
  const scope = id ? resolveRef(id) : form === 'html' ? document.documentElement : contentRoot();
  if (!scope) return '';
  const whole =
    id &&
    /^(textWithValues|visibleHtml)$/.test(form) &&
    !(form === 'visibleHtml' && editorKind(fieldFor(scope)) === 'rich')
      ? wholeEditor(scope)
      : null;
  if (whole !== null)
    return form === 'visibleHtml' ? `<pre>${escapeMarkup(whole)}</pre>` : whole.replaceAll(FRAME_MARK, '');
  const drawn = /^(links|html)$/.test(form) ? scope : (editorSurface(scope) ?? scope);
  return {
    text: pageText,
    textWithValues: (root: DomElement) => pageText(root, true),
    visibleHtml: visibleMarkup,
    links: linksIn,
    html: markupOf,
  }[form](drawn);
}

const DEFAULT_STYLES = [
  'display',
  'visibility',
  'position',
  'color',
  'background-color',
  'font-family',
  'font-size',
  'font-weight',
  'width',
  'height',
  'opacity',
];

export function inspect(
  id: ElementId,
  what:
    | 'text'
    | 'html'
    | 'value'
    | 'attr'
    | 'styles'
    | 'visible'
    | 'enabled'
    | 'checked'
    | 'editable'
    | 'focused'
    | 'facts',
  detail: string | null,
) {
  const element = resolveRef(id);
  const field = fieldFor(element);
  switch (what) {
    case 'text':
      if (!isRendered(element)) return '';
      return (
        (field.localName === 'input' ? null : wholeEditor(element)) ??
        pageText(editorSurface(element) ?? element, true).replace(/\0.*?\0/g, '')
      );
    case 'html':
      return markupOf(element, true);
    case 'value':
      return hidesValue(field) && field.value
        ? '••••••••'
        : (field.localName === 'select' && !field.multiple) || kindOf(field) === 'toggle'
          ? (field.value ?? null)
          : readText(field).value;
    case 'attr':
      return hidesValue(element) && detail!.toLowerCase() === 'value' && element.defaultValue
        ? '••••••••'
        : element.getAttribute(detail!);
    case 'styles':
      return Object.fromEntries(
        (detail?.split(',') ?? DEFAULT_STYLES).map((name) => [
          name.trim(),
          styleOf(element).getPropertyValue(name.trim()),
        ]),
      );
    case 'visible':
      return isShown(element);
    case 'enabled':
      return !isDisabled(field);
    case 'checked':
      return checkedState(field) === true;
    case 'editable':
      return /text|direct|select|stepped|segments/.test(kindOf(field)) && !isDisabled(field) && !field.readOnly;
    case 'focused':
      return contains(element, focusedElement());
    default:
      return factsOf(id);
  }
}
