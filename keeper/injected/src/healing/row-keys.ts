// Which of a row's texts identify it. Its price, date or status may change while it stays the same record.

import { countEach, wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, contains, hasClassAmong, parentOf } from '../dom/tree';
import { ordinalOf, partKey, type TextPart } from '../refs/rows';
import { roleOf } from '../semantics/roles';
import { cellsOfRow, headersOver } from '../semantics/tables';
import type { Context } from './context';
import { matchKey } from './matching';
import type { Qualifier } from './types';

interface RankedText {
  textPart: TextPart;
  at: number;
  text: string;
  kind: number;
}

const AMOUNT = /^[-+−(]?\s?(\p{Sc}|[A-Z]{3}\s)?\s?\d[\d.,'’\s]*(\p{Sc}|%|\p{L}{1,3}\.?)?\)?$/u;
const DATE = /\d{1,4}[-./]\d{1,2}[-./]\d{1,4}|\d:\d\d|\d,? (19|20)\d\d\b|⏱/;
const CODE = /^#\d+$|^(?=.*\d\d)(?=.*\p{L})[\p{L}\d#_/-]+$/u;
const BADGE_CLASSES = wordSet('badge status state tag pill chip');
// Only for a status that nothing else gives away. In another language it counts as ordinary text.
const STATUSES = wordSet(
  'status state open closed new pending paid unpaid overdue draft active inactive shipped done failed approved',
);
const [KEY, TEXT, DATE_TEXT, AMOUNT_TEXT, STATUS] = [0, 1, 2, 3, 4];
const ROWS_THAT_PROVE_A_KEY = 5;

const cellOf = (textPart: TextPart, row: DomElement) => cellsOfRow(row).find((cell) => contains(cell, textPart.from));

// The title of a text's column or, in a table without titles, its place among the cells that say something.
function columnOf(textPart: TextPart, { row, textParts }: Context): string | undefined {
  if (roleOf(row) !== 'row') return undefined;
  const [cell, headers] = [cellOf(textPart, row), headersOver(row)];
  if (headers.length) return headers[cellsOfRow(row).indexOf(cell!)] || undefined;
  return `#${[...new Set(withoutRowNumber(textParts, row).map((each) => cellOf(each, row)))].indexOf(cell) + 1}`;
}

// Null for a column that the table no longer has, which rules nothing out.
export function textsInColumn(column: string | undefined, context: Context): string[] | null {
  if (column === undefined || roleOf(context.row) !== 'row') return null;
  const headers = headersOver(context.row).map(matchKey);
  if (/^#\d+$/.test(column) ? headers.length : !headers.includes(matchKey(column))) return null;
  return context.textParts
    .filter((textPart) => matchKey(columnOf(textPart, context) ?? '') === matchKey(column))
    .map(partKey);
}

const withoutRowNumber = (textParts: TextPart[], row: DomElement) =>
  textParts.slice(textParts.length - withoutOrdinal(textParts.map(partKey), row).length);

function kindOfText(textPart: TextPart, isFirst: boolean, context: Context): number {
  const text = partKey(textPart);
  const parts: (DomElement | null)[] = [context.row, ...cellsOfRow(context.row).map(parentOf)];
  const within = (test: (at: DomElement) => boolean) =>
    !parts.includes(ancestor(parentOf(textPart.from), (at) => parts.includes(at) || test(at)));
  if (
    within((at) => hasClassAmong(at, BADGE_CLASSES)) ||
    [text, columnOf(textPart, context) ?? ''].some((each) => STATUSES.has(each.toLowerCase()))
  )
    return STATUS;
  if (isFirst && /^\d+$/.test(text)) return text.length > 2 ? KEY : TEXT;
  if (DATE.test(text)) return DATE_TEXT;
  if (AMOUNT.test(text)) return AMOUNT_TEXT;
  return CODE.test(text) || within((at) => /^(rowheader|heading)$/.test(roleOf(at)) || at.localName === 'th')
    ? KEY
    : TEXT;
}

function rankedTexts(context: Context): { textPart: TextPart; at: number; text: string; kind: number }[] {
  return withoutRowNumber(context.textParts, context.row)
    .map((textPart, at) => ({ textPart, at, text: partKey(textPart), kind: kindOfText(textPart, !at, context) }))
    .sort((one, other) => one.kind - other.kind);
}

function rowQualifier(texts: RankedText[], context: Context): Qualifier {
  const column = texts.length ? columnOf(texts[0].textPart, context) : undefined;
  return { row: texts.map(({ text }) => text), ...(column && { column }) };
}

const countTexts = (contexts: Context[]) =>
  countEach(contexts.flatMap((context) => [...new Set(context.stable.map(matchKey))]));

// Ever more of a row's texts, the most identifying first.
export function* rowKeyQualifiers(own: Context, contexts: Context[]): Generator<Qualifier, void> {
  const counts = countTexts(contexts);
  const isTableRow = roleOf(own.row) === 'row';
  // A card repeats its wording, which may change. A first cell holds data, even where every row has the same today.
  const texts = rankedTexts(own).filter(
    ({ text }, place) =>
      contexts.length === 1 ||
      counts.get(matchKey(text))! < contexts.length ||
      (isTableRow && !place && own.plain.includes(text)),
  );
  const [first, second] = texts;
  // A small number may only count the rows. A column in which no two of many rows agree is no status, as with surnames.
  const differs = ({ at }: RankedText) =>
    contexts.length >= ROWS_THAT_PROVE_A_KEY &&
    new Set(contexts.map((context) => withoutOrdinal(context.stable, context.row)[at])).size === contexts.length;
  const needsSecond =
    first?.kind === TEXT &&
    second?.kind === TEXT &&
    (/^\d+$/.test(first.text) || (isTableRow && second.at === first.at + 1 && differs(second)));
  for (let count = needsSecond ? 2 : 1; count <= texts.length; count++) yield rowQualifier(texts.slice(0, count), own);
}

// Each text that would identify the row by itself. One that was typed into a search is the best name for it.
export function rowKeys(own: Context, contexts: Context[]): Qualifier[] {
  const counts = countTexts(contexts);
  const isKey = ({ text, kind }: RankedText) =>
    counts.get(matchKey(text)) === 1 && (kind <= TEXT || /^\d{3,}$/.test(text));
  return own.flat
    ? []
    : rankedTexts(own)
        .filter(isKey)
        .map((text) => rowQualifier([text], own));
}

export const withoutOrdinal = (texts: string[], row: DomElement) =>
  texts.length > 1 && /^#?\d+\.?$/.test(texts[0]) && parseInt(texts[0].replace('#', '')) === ordinalOf(row)
    ? texts.slice(1)
    : texts;
