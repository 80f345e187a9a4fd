// The text that a person sees, with code's lines and indentation as they are.

import { callCache } from '../base/cache';
import { engine } from '../base/engine';
import type { DomElement, Style } from '../base/types';
import { childrenOf, frameIds, isElement, isFrame, isText, parentOf, queryDeep, safeNode, styleOf } from '../dom/tree';
import { isDisplayed, isRendered, showsOwnText, visibleDescendantsOf } from '../dom/visibility';
import { editorSurface, hasFallback, isTerminal } from './custom-controls';
import { nativeName } from './names';
import { isControl, OPAQUE_TAGS, roleOf } from './roles';

export const FRAME_MARK = '\0';
// While text is gathered, \n ends a block and \t a cell. These are the author's own, and are kept.
const [KEPT_BREAK, KEPT_TAB, KEPT_SPACE] = ['\x01', '\x02', '\u00a0'];
export const frameMark = (element: DomElement) =>
  frameIds.has(element) ? FRAME_MARK + frameIds.get(element) + FRAME_MARK : '';
export const keepsSpaces = (style: Style) => /^(pre|break)/.test(style.whiteSpace);
export const isMonospace = (style: Style) => /mono|courier|consolas|menlo|monaco/i.test(style.fontFamily);
const withoutMarks = (text: string) => text.replace(/[\0-\x02]/g, '');
const preserveWhiteSpace = (text: string) =>
  withoutMarks(text)
    .replace(/\r\n?|\n/g, KEPT_BREAK)
    .replaceAll('\t', KEPT_TAB)
    .replaceAll(' ', KEPT_SPACE);
export const displayedPartsOf = (element: DomElement) =>
  isDisplayed(element)
    ? isGutter(element)
      ? []
      : [element]
    : isRendered(element)
      ? visibleDescendantsOf(element)
      : [];

// A placeholder, or an editor's own padding.
export const isDecoration = (element: DomElement) =>
  element.getAttribute('contenteditable') === 'false' &&
  (element.getAttribute('aria-hidden') === 'true' || styleOf(element).pointerEvents === 'none');

// Line numbers, which lie just before the text that they number.
export const isGutter = (element: DomElement) =>
  element.getAttribute('aria-hidden') === 'true' &&
  safeNode(element.nextElementSibling)?.isContentEditable === true &&
  !element.isContentEditable &&
  isMonospace(styleOf(element.nextElementSibling as DomElement));

const isLineNumber = (element: DomElement) =>
  styleOf(element).userSelect === 'none' &&
  styleOf(parentOf(element)!).userSelect !== 'none' &&
  /^\s*\d+\s*$/.test(element.textContent);

const editorInputs = callCache<Document, Map<DomElement | null, DomElement>>();

export function inputOfEditor(surface: DomElement): DomElement | undefined {
  let inputs = editorInputs.get(document);
  if (!inputs) {
    inputs = new Map(
      queryDeep('textarea, [role=textbox]')
        .filter(editorSurface)
        .map((input) => [editorSurface(input), input]),
    );
    editorInputs.set(document, inputs);
  }
  return inputs.get(surface);
}

// `whole` adds what a name leaves out: marks for frames, and editors line by line. `values` adds text areas.
export function visibleText(
  element: DomElement,
  limit = Infinity,
  { whole = false, values = false, editing = false } = {},
): string {
  const parts: string[] = [];
  let size = 0;
  const visit = (at: DomElement): void => {
    const style = styleOf(at);
    const { display } = style;
    const tag = at.localName;
    const exact = keepsSpaces(style);
    if (tag === 'br') return void parts.push(exact || editing ? KEPT_BREAK : '\n');
    const edge =
      display === 'table-cell' || /^(inline|contents)$/.test(display)
        ? ''
        : display.startsWith('inline')
          ? exact
            ? ''
            : ' '
          : '\n';
    parts.push(edge);
    if (isFrame(at)) parts.push(whole ? frameMark(at) : '');
    else if (tag === 'select')
      parts.push(
        withoutMarks(
          whole && roleOf(at) === 'listbox'
            ? [...at.options!].map((option) => `\n${option.label}\n`).join('')
            : valueText(at),
        ),
      );
    else if (tag === 'input') parts.push(withoutMarks(nativeName(at)!));
    else if (tag === 'textarea')
      parts.push(values && at.value && !editorSurface(at) ? `\n${preserveWhiteSpace(at.value)}${KEPT_BREAK}\n` : '');
    else if (whole && inputOfEditor(at)) parts.push(preserveWhiteSpace(editorText(at)));
    else if ((!OPAQUE_TAGS.has(tag) || hasFallback(at)) && style.contentVisibility !== 'hidden') {
      for (const child of childrenOf(at)) {
        if (size > limit) break;
        if (isElement(child)) {
          if (!(editing && isDecoration(child)) && !(exact && isLineNumber(child)))
            displayedPartsOf(child).forEach(visit);
        } else if (isText(child) && (editing || showsOwnText(style))) {
          const text = editing ? child.data.replace(/\ufeff|^\u200b$/g, '') : child.data;
          const drawn = exact && (/\S/.test(text) || !/flex|grid|table(?!-c)/.test(display));
          parts.push(
            drawn
              ? preserveWhiteSpace(style.whiteSpace === 'pre-line' ? text.replace(/[ \t]+/g, ' ') : text)
              : withoutMarks(text).replace(/[^\S\u00a0]+/g, ' '),
          );
          size += text.trim().length;
        }
      }
    }
    parts.push(display === 'table-cell' ? '\t' : edge);
  };
  visit(element);
  return parts.join('');
}

// A break at the end of a block starts no line, so a block with only a break is one blank line.
function renderLines(gathered: string): string {
  const blocks = gathered.replace(/ *\n[ \n\t]*\t/g, '\t').split('\n');
  const tidied = blocks.map((block) =>
    block
      .replace(/ +/g, ' ')
      .replace(/ ?\t ?/g, '\t')
      .replace(/^ |[ \t]+$/g, '')
      .replace(/ ?\x01 ?/g, KEPT_BREAK),
  );
  return tidied
    .filter(Boolean)
    .map((block) => block.replace(/\x01$/, ''))
    .join('\n')
    .replaceAll(KEPT_BREAK, '\n')
    .replaceAll(KEPT_TAB, '\t')
    .replaceAll(KEPT_SPACE, ' ');
}

export const pageText = (element: DomElement, values = false) =>
  renderLines(visibleText(element, Infinity, { whole: true, values }));
const editableText = (element: DomElement): string => renderLines(visibleText(element, Infinity, { editing: true }));

interface TextRun {
  text: string;
  box: DOMRect;
  line: number;
  isCode: boolean;
}

// The lines that an editor or a terminal has drawn. It places each by hand, in any order, beside a gutter of numbers.
export function editorText(surface: DomElement): string {
  if (engine.lacksGeometry) return editableText(surface);
  const range = document.createRange();
  const runs: TextRun[] = [];
  const visit = (at: DomElement): void => {
    const style = styleOf(at);
    for (const child of childrenOf(at)) {
      if (isElement(child)) {
        if (isDisplayed(child) && !isControl(child) && !/^(dialog|toolbar|tooltip|alert)$/.test(roleOf(child)))
          visit(child);
      } else if (
        isText(child) &&
        (keepsSpaces(style) ? child.data : /[^ \n\t]/.test(child.data)) &&
        style.visibility === 'visible'
      ) {
        range.selectNode(child);
        const box = range.getClientRects?.()[0] ?? at.getBoundingClientRect();
        if (box.height)
          runs.push({
            text: child.data,
            box,
            line: parseFloat(style.lineHeight) || box.height,
            isCode: /^(text|auto)$/.test(style.cursor),
          });
      }
    }
  };
  visit(surface);
  const code = runs.some((run) => run.isCode)
    ? runs.filter((run) => run.isCode)
    : runs.filter((run) => !/^\s*\d+$/.test(run.text));
  const middle = ({ box }: TextRun) => box.top + box.height / 2;
  let text = '';
  let last: TextRun | null = null;
  for (const run of code.sort((one, other) =>
    Math.abs(middle(one) - middle(other)) > one.line / 2 ? middle(one) - middle(other) : 0,
  )) {
    const lines = last ? Math.round((middle(run) - middle(last)) / run.line) - (last.text.split('\n').length - 1) : 0;
    text += '\n'.repeat(Math.min(Math.max(lines, 0), 100)) + run.text;
    last = run;
  }
  return text.replace(/[\u200b\u200c]/g, '').replaceAll(KEPT_SPACE, ' ');
}

export function valueText(element: DomElement): string {
  const tag = element.localName;
  if (tag === 'select') return [...element.selectedOptions!].map((option) => option.label).join(', ');
  if (tag === 'input' && element.type === 'file') return [...element.files!].map((file) => file.name).join(', ');
  if (tag === 'input' && element.type === 'range') return element.getAttribute('aria-valuetext') ?? element.value!;
  if (tag === 'input') return /^(button|submit|reset|image|checkbox|radio)$/.test(element.type!) ? '' : element.value!;
  if (editorSurface(element)) return isTerminal(element) ? '' : editorText(editorSurface(element)!);
  if (tag === 'textarea' || tag === 'progress' || tag === 'meter') return String(element.value);
  if (element.isContentEditable) return editableText(element);
  return element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? '';
}
