// Which of a row's texts identify it. Its price, date or status may change while it stays the same record.

import { tally, tidy, words } from '../base/strings';
import { ancestor, childElements, hasClassAmong, parentOf, unclobbered } from '../dom/tree';
import { keyOf, ordinalOf } from '../refs/rows';
import { roleOf } from '../semantics/roles';
import { visibleText } from '../semantics/text';
import { holdsTexts, spelled } from './context';

const AMOUNT = /^[-+−(]?\s?(\p{Sc}|[A-Z]{3}\s)?\s?\d[\d.,'’\s]*(\p{Sc}|%|\p{L}{1,3}\.?)?\)?$/u;
const DATE = /\d{1,4}[-./]\d{1,2}[-./]\d{1,4}|\d:\d\d|\d,? (19|20)\d\d\b|⏱/;
const CODE = /^#\d+$|^(?=.*\d\d)(?=.*\p{L})[\p{L}\d#_/-]+$/u;
const BADGE_CLASSES = words('badge status state tag pill chip');
// Only for a status that nothing else gives away. In another language it counts as ordinary text.
const STATUSES = words('status state open closed new pending paid unpaid overdue draft active inactive shipped done failed approved');
const [KEY, TEXT, WHEN, SUM, STATUS] = [0, 1, 2, 3, 4];
const ROWS_THAT_PROVE_A_KEY = 5;

const cellOf = (piece, row) => ancestor(piece.from, (at) => parentOf(at) === row);

function headersOver(row) {
  const table = ancestor(row, (at) => /^(table|grid|treegrid)$/.test(roleOf(at)));
  const first = unclobbered(table?.querySelector('tr, [role=row]'));
  const cells = first && first !== row ? childElements(first) : [];
  return cells.filter((cell) => roleOf(cell) === 'columnheader').length > cells.length / 2 ? cells.map((cell) => tidy(visibleText(cell, 100))) : [];
}

// The title of a text's column or, in a table without titles, its place among the cells that say something.
function columnOf(piece, { row, pieces }) {
  if (roleOf(row) !== 'row') return undefined;
  const [cell, headers] = [cellOf(piece, row), headersOver(row)];
  if (headers.length) return headers[childElements(row).indexOf(cell)] || undefined;
  return `#${[...new Set(unnumbered(pieces, row).map((each) => cellOf(each, row)))].indexOf(cell) + 1}`;
}

// A column that the table no longer has rules nothing out.
export function isInColumn({ row: [text], column }, context) {
  if (column === undefined || text === undefined || roleOf(context.row) !== 'row') return true;
  const headers = headersOver(context.row).map(spelled);
  if (/^#\d+$/.test(column) ? headers.length : !headers.includes(spelled(column))) return true;
  return holdsTexts(context.pieces.filter((piece) => spelled(columnOf(piece, context) ?? '') === spelled(column)).map(keyOf), [text]);
}

const unnumbered = (pieces, row) => pieces.slice(pieces.length - withoutOrdinal(pieces.map(keyOf), row).length);

function kindOfText(piece, isFirst, context) {
  const text = keyOf(piece);
  const within = (test) => ancestor(parentOf(piece.from), (at) => at === context.row || test(at)) !== context.row;
  if (within((at) => hasClassAmong(at, BADGE_CLASSES)) || [text, columnOf(piece, context) ?? ''].some((each) => STATUSES.has(each.toLowerCase()))) return STATUS;
  if (isFirst && /^\d+$/.test(text)) return text.length > 2 ? KEY : TEXT;
  if (DATE.test(text)) return WHEN;
  if (AMOUNT.test(text)) return SUM;
  return CODE.test(text) || within((at) => /^(rowheader|heading)$/.test(roleOf(at)) || at.localName === 'th') ? KEY : TEXT;
}

function rankedTexts(context) {
  return unnumbered(context.pieces, context.row)
    .map((piece, at) => ({ piece, at, text: keyOf(piece), kind: kindOfText(piece, !at, context) }))
    .sort((one, other) => one.kind - other.kind);
}

function rowSetting(texts, context) {
  const column = texts.length ? columnOf(texts[0].piece, context) : undefined;
  return { row: texts.map(({ text }) => text), ...(column && { column }) };
}

const countTexts = (contexts) => tally(contexts.flatMap((context) => [...new Set(context.firm.map(spelled))]));

// Ever more of a row's texts, the most identifying first.
export function* identifyingSettings(own, contexts) {
  const counts = countTexts(contexts);
  const isTableRow = roleOf(own.row) === 'row';
  // A card repeats its wording, which may change. A first cell holds data, even where every row has the same today.
  const texts = rankedTexts(own).filter(({ text }, place) =>
    contexts.length === 1 || counts.get(spelled(text)) < contexts.length || (isTableRow && !place && own.plain.includes(text)));
  const [first, second] = texts;
  // A small number may only count the rows. A column in which no two of many rows agree is no status, as with surnames.
  const differs = ({ at }) => contexts.length >= ROWS_THAT_PROVE_A_KEY &&
    new Set(contexts.map((context) => withoutOrdinal(context.firm, context.row)[at])).size === contexts.length;
  const needsSecond = first?.kind === TEXT && second?.kind === TEXT && (/^\d+$/.test(first.text) || (isTableRow && second.at === first.at + 1 && differs(second)));
  for (let count = needsSecond ? 2 : 1; count <= texts.length; count++) yield rowSetting(texts.slice(0, count), own);
}

// Each text that would identify the row by itself. One that was typed into a search is the best name for it.
export function rowKeys(own, contexts) {
  const counts = countTexts(contexts);
  const isKey = ({ text, kind }) => counts.get(spelled(text)) === 1 && (kind <= TEXT || /^\d{3,}$/.test(text));
  return own.flat ? [] : rankedTexts(own).filter(isKey).map((text) => rowSetting([text], own));
}

export const withoutOrdinal = (texts, row) =>
  (texts.length > 1 && /^#?\d+\.?$/.test(texts[0]) && parseInt(texts[0].replace('#', '')) === ordinalOf(row) ? texts.slice(1) : texts);
