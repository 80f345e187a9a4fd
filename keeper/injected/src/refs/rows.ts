// The row of text that tells an element from its duplicates: others with the same role and name.

import { callCache } from '../base/cache';
import { countEach, normalizeWhiteSpace, truncate, wordSet } from '../base/strings';
import type { DomElement, RoleAndName } from '../base/types';
import { ancestor, childrenOf, contains, hidesValue, isElement, isText, parentOf, safeNode } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { controlFrame, editorSurface } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { FIELD_TAGS, roleOf } from '../semantics/roles';
import { contentsOfRow } from '../semantics/tables';
import { valueText } from '../semantics/text';

// One text of a row, and the node that it comes from.
export interface TextPart {
  text: string;
  volatile: boolean;
  from: Node;
}

// A text that must stay in the row. An `ordinal` may be renumbered, and a `quantity` is dropped once the ref is used.
export interface RequiredText {
  text: string;
  ordinal?: boolean;
  quantity?: boolean;
}

interface RowContext {
  row: DomElement | null;
  flat: boolean;
  requiredTexts: RequiredText[];
}

const textPartsByRow = callCache<DomElement, TextPart[]>();
const rowCounts = callCache<DomElement, number>(); // Rows up to and including this one, without headers.

export const ROW_ROLES = wordSet('row listitem article option treeitem dialog alertdialog');
export const MAX_ROW_TEXTS = 60;
const MAX_DIALOG_TEXTS = 4;
const CLOCK_TEXT = new RegExp(
  '\\b\\d{1,2}:\\d\\d:\\d\\d(\\.\\d+)?(\\s?[ap]m)?|\\b(just now|moments? ago)\\b|' +
    '\\b(\\d+|an?|a few)\\s?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)\\s(ago|left|remaining)\\b|^\\d+\\s?[smh]$',
  'gi',
);
const QUANTITY = /^(\d{1,3}|\p{Sc}\s?[\d.,]+|[\d.,]+\s?[\p{Sc}%])$/u;

export const maskClocks = (text: string) => text.replace(CLOCK_TEXT, '⏱');
export const isRow = (element: DomElement) =>
  ROW_ROLES.has(roleOf(element)) || /\bcard\b/.test(element.getAttribute('class') ?? '');

// A row's text, in order. `volatile` parts change in ordinary use, and count only where nothing else tells rows apart.
export function textPartsOf(nodes: Node[]): TextPart[] {
  const textParts: TextPart[] = [];
  const dropdowns: DomElement[] = [];
  const add = (text: string | null, volatile: boolean, from: Node) => {
    if (text) textParts.push({ text: truncate(text, 200), volatile, from });
  };
  const collect = (node: Node, volatile: boolean): void => {
    if (textParts.length >= MAX_ROW_TEXTS) return;
    if (isText(node)) {
      const text = normalizeWhiteSpace(node.data);
      return add(text, volatile || !/[\p{L}\p{N}]/u.test(maskClocks(text)), node);
    }
    if (!isElement(node) || !isRendered(node)) return;
    const role = roleOf(node);
    if (role === 'img') add(normalizeWhiteSpace(node.getAttribute('alt') ?? ''), volatile, node);
    if (role === 'img' || role === 'link') add(node.getAttribute('href') ?? node.getAttribute('src'), true, node);
    if (role === 'combobox') dropdowns.push(node);
    if (FIELD_TAGS.has(node.localName) || node.isContentEditable) {
      return add(hidesValue(node) || editorSurface(node) ? '' : normalizeWhiteSpace(valueText(node)), true, node);
    }
    const passing = /^(button|alert|status|timer)$/.test(role) || node.hasAttribute('aria-live');
    for (const child of childrenOf(node)) collect(child, volatile || (passing && !nodes.includes(node)));
  };
  for (const node of nodes) collect(node, false);
  for (const dropdown of dropdowns) {
    // A scripted dropdown draws its value as text, inside it or beside its input.
    const box = dropdown.localName === 'input' ? controlFrame(dropdown) : dropdown;
    if (nodes.some((node) => node !== box && contains(node, box)))
      for (const textPart of textParts) textPart.volatile ||= contains(box, textPart.from);
  }
  return textParts;
}

// `flat` rows have no element of their own: they are the siblings since the previous duplicate.
export function rowTextParts(row: DomElement, flat?: boolean): TextPart[] {
  if (!flat) return textPartsByRow.get(row) ?? textPartsByRow.set(row, textPartsOf(contentsOfRow(row))).get(row)!;
  const nodes: Node[] = [];
  for (let at = safeNode(row.previousSibling); at && nodes.length < MAX_ROW_TEXTS; at = safeNode(at.previousSibling)) {
    if (isElement(at) && at.localName === row.localName && sameLabel(describe(at), describe(row))) break;
    nodes.unshift(at);
  }
  return textPartsOf(nodes);
}

const sameLabel = (one: RoleAndName, other: RoleAndName) => one.role === other.role && one.name === other.name;

// Not the selector `th + th`: Chromium's time for a sibling combinator grows with the number of rows in the table.
function isHeaderRow(row: DomElement): boolean {
  for (let cell = safeNode(row.firstElementChild); cell; cell = safeNode(cell.nextElementSibling)) {
    if (cell.localName === 'th' && safeNode(cell.nextElementSibling)?.localName === 'th') return true;
  }
  return false;
}

// A row's number among its siblings, or 0 for a header. Those after it are not looked at.
export function ordinalOf(row: DomElement): number {
  const uncounted: DomElement[] = [];
  let at: DomElement | null = row;
  for (; at && !rowCounts.has(at); at = safeNode(at.previousElementSibling)) uncounted.push(at);
  let count = at ? rowCounts.get(at)! : 0;
  for (const sibling of uncounted.reverse()) rowCounts.set(sibling, isHeaderRow(sibling) ? count : ++count);
  return isHeaderRow(row) ? 0 : count;
}

// Whether a text of the element's row is the element's own. The search ends at the row, not at the document.
const isOwnText = ({ from }: TextPart, element: DomElement, row: DomElement | null) =>
  ancestor(from, (at) => at === element || at === row) === element;

// What an editor draws is its value, which is no part of what it is.
const ownBoxOf = (element: DomElement) => editorSurface(element) ?? element;

// For each duplicate, the largest ancestor that holds no other, stopping at a row that has text of its own.
export function rowsOf(duplicates: DomElement[]): { row: DomElement; flat: boolean }[] {
  const held = new Map<DomElement | null, number>();
  for (const duplicate of duplicates) {
    for (let at: DomElement | null = duplicate; at; at = parentOf(at)) {
      held.set(at, (held.get(at) ?? 0) + 1);
      if (held.get(at)! > 2) break;
    }
  }
  return duplicates.map((duplicate) => {
    let row = duplicate;
    const says = () => rowTextParts(row).some((textPart) => !textPart.volatile && !isOwnText(textPart, duplicate, row));
    while (held.get(parentOf(row)) === 1 && !(row !== duplicate && isRow(row) && says())) row = parentOf(row)!;
    return {
      row,
      flat: row === duplicate || !rowTextParts(row).some((textPart) => !isOwnText(textPart, duplicate, row)),
    };
  });
}

export const partKey = (textPart: TextPart) => (textPart.volatile ? textPart.text : maskClocks(textPart.text));

// The texts that must stay, for each of a set of duplicates.
export function contextsOf(duplicates: DomElement[]): RowContext[] {
  const rows = rowsOf(duplicates);
  const kinds = countEach(rows.map(({ row }) => row.localName));
  const all = rows.map(({ row, flat }, index) =>
    rowTextParts(row, flat).filter(
      (p) =>
        !isOwnText(p, ownBoxOf(duplicates[index]), row) ||
        (p.from === duplicates[index] && roleOf(duplicates[index]) === 'link'),
    ),
  );
  const stable = all.map((textParts) => textParts.filter((textPart) => !textPart.volatile));
  const signature = (textParts: TextPart[]) => textParts.map(partKey).join('\n');
  const wordy = (textParts: TextPart[]) => textParts.filter((textPart, at) => !at || !QUANTITY.test(textPart.text));
  const signatures = countEach(stable.map(signature));
  const wordySignatures = countEach(stable.map((textParts) => signature(wordy(textParts))));
  const shared = countEach(
    stable.flatMap((textParts) => textParts.map((textPart, at) => `${at} ${partKey(textPart)}`)),
  );
  return rows.map(({ row, flat }, index) => {
    // Duplicates that are not repeats of one structure, such as a link in both header and footer, have no rows.
    if (kinds.get(row.localName) === 1 || (!isRow(row) && stable[index].length > MAX_ROW_TEXTS / 2))
      return uniqueContext(duplicates[index]);
    const unique = signatures.get(signature(stable[index])) === 1;
    const distinctive = stable[index].filter(
      (textPart, at) => !at || shared.get(`${at} ${partKey(textPart)}`)! < duplicates.length,
    );
    const requiredTexts = (unique ? distinctive : all[index]).map((textPart, at) => ({
      text: unique ? partKey(textPart) : textPart.text,
      ordinal:
        unique &&
        !at &&
        distinctive.length > 1 &&
        /^#?\d+\.?$/.test(textPart.text) &&
        parseInt(textPart.text.replace('#', '')) === ordinalOf(row),
      quantity:
        unique && at > 0 && QUANTITY.test(textPart.text) && wordySignatures.get(signature(wordy(stable[index]))) === 1,
    }));
    return { row, flat, requiredTexts };
  });
}

// With no duplicate, only the title of an evident row or card has to stay, or what a dialog asks.
export function uniqueContext(element: DomElement): RowContext {
  const row = ancestor(parentOf(element), isRow);
  const distinctive = row
    ? rowTextParts(row).filter(
        (textPart) =>
          !textPart.volatile && /\p{L}|\d{3}/u.test(textPart.text) && !contains(ownBoxOf(element), textPart.from),
      )
    : [];
  const kept = distinctive.slice(0, row && /dialog/.test(roleOf(row)) ? MAX_DIALOG_TEXTS : 1);
  return { row, flat: false, requiredTexts: kept.map((textPart) => ({ text: partKey(textPart) })) };
}

export const rowText = (textParts: TextPart[], element: DomElement) =>
  truncate(
    textParts
      .filter((textPart) => !textPart.volatile && !contains(ownBoxOf(element), textPart.from))
      .map((textPart) => textPart.text)
      .join(' | '),
    200,
  );
