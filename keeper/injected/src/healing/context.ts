// What surrounds an element, in words that outlast a redesign: the text of its row, and the title of its section.

import { pass } from '../base/cache';
import { tidy, words } from '../base/strings';
import { ancestor, childrenOf, contains, isElement, parentElementOf, parentOf, precedes, unclobbered } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { ROW_PIECES, ROW_ROLES, keyOf, piecesOf, rowPieces, rowsOf } from '../refs/rows';
import { describe } from '../semantics/describe';
import { isEntryField } from '../semantics/field-kinds';
import { labelOf, labelsOf, nativeName } from '../semantics/names';
import { HEADINGS, roleOf } from '../semantics/roles';

const TITLED_ROLES = words('dialog alertdialog group radiogroup region form navigation tabpanel table article');
const PAGE_PARTS = words('banner contentinfo complementary');
export const RECORD_ROLES = words('row listitem option treeitem');
const CHOICE_ROLES = words('option treeitem menuitem menuitemradio menuitemcheckbox tab');

// Case, spacing and punctuation are no change, except where they are the meaning: 1.5 and 15, C++ and C#, + and −.
export function spelled(text) {
  const plain = text.normalize('NFKC').toLowerCase();
  if (!/[\p{L}\p{N}]/u.test(plain)) return plain.replace(/\s/g, '');
  return plain.match(/[\p{L}\p{N}+%\p{Sc}]\p{M}*|(?<=\p{L})#|(?<=\d)[^\p{L}\p{N}](?=\d)|(?<![\p{L}\p{N}])[-−](?=\d)/gu).join('');
}

// The children of a container that are, or only wrap, a heading.
function headersIn(container) {
  pass.headers ??= new Map();
  if (!pass.headers.has(container)) {
    const headers = [];
    for (const child of childrenOf(container).filter(isElement)) {
      const heading = child.matches(HEADINGS) ? child : child.querySelector(HEADINGS);
      if (!heading || !isVisible(heading)) continue;
      const onlyWraps = rowPieces(child).every((piece) => piece.weak || contains(heading, piece.from));
      const holdsBody = child.localName !== 'header' && child.querySelector('input, select, textarea');
      if ((onlyWraps || child.localName === 'header') && !holdsBody) headers.push({ child, heading });
    }
    pass.headers.set(container, headers);
  }
  return pass.headers.get(container);
}

// The nearest title above it, and what that is the title of.
function sectionOf(element) {
  for (let from = element, at; (at = parentOf(from)); from = at) {
    const role = roleOf(at);
    const whole = TITLED_ROLES.has(role) || /^(section|form)$/.test(at.localName);
    const headers = headersIn(at).filter(({ child }) => child !== from);
    const before = headers.findLast(({ child }) => precedes(child, from));
    const header = before ?? (whole && headers.length === 1 ? headers[0] : null);
    const title = (whole && (labelOf(at) || tidy(nativeName(at) ?? ''))) || (header && describe(header.heading).name);
    if (title || PAGE_PARTS.has(role)) return { title: title || role, container: at, whole: whole || PAGE_PARTS.has(role) };
  }
  return null;
}

// The other choices of a list or a menu say nothing about this one, and change with each search.
const isInNeighbour = (node, element) => !!ancestor(parentOf(node), (at) => CHOICE_ROLES.has(roleOf(at)) && !contains(at, element));

// A field's label is that field's name, which may be reworded, so it does not identify the row.
function surroundings(element, pieces) {
  const own = labelsOf(element);
  const others = pieces.filter(({ from }) => ![element, ...own].some((part) => contains(part, from)) && !isInNeighbour(from, element));
  const labelsField = ({ from }) => {
    const control = parentElementOf(from)?.closest('label')?.control;
    return !!control && isEntryField(control);
  };
  const firm = others.filter((piece) => !piece.weak && !labelsField(piece) && !/^now$/i.test(piece.text)); // As in "Modified: now".
  const plain = firm.filter(({ from }) => !parentElementOf(from)?.closest('a, label'));
  return { pieces: firm, firm: firm.map(keyOf), plain: plain.map(keyOf), all: others.map(keyOf) };
}

// With no twin to bound it, its row is an evident one, or else the least part of the page that says something.
function loneRow(element) {
  let row = parentOf(element);
  while (row && !surroundings(element, rowPieces(row)).firm.length && !RECORD_ROLES.has(roleOf(row))) row = parentOf(row);
  return ancestor(parentOf(element), (at) => ROW_ROLES.has(roleOf(at))) ?? row ?? element;
}

// A row with no element of its own is what lies since the previous twin.
function flatPieces(row, holders) {
  const nodes = [row];
  for (let at = unclobbered(row.previousSibling); at && !holders.has(at) && nodes.length < ROW_PIECES; at = unclobbered(at.previousSibling)) nodes.unshift(at);
  return piecesOf(nodes);
}

// For elements of one role and name.
export function contextsFor(twins) {
  const rows = twins.length > 1 ? rowsOf(twins) : [{ row: loneRow(twins[0]), flat: false }];
  const holders = new Set(rows.map(({ row }) => row));
  return rows.map(({ row, flat }, index) => {
    const element = twins[index];
    const evident = ROW_ROLES.has(roleOf(row));
    const found = surroundings(element, flat && !evident ? flatPieces(row, holders) : rowPieces(row));
    const isRegion = !evident && (found.firm.length > ROW_PIECES / 2 || row === document.body || roleOf(row) === 'main');
    return { element, row, flat: flat && !evident, section: sectionOf(element), ...(isRegion ? { pieces: [], firm: [], plain: [], all: [] } : found) };
  });
}

// Whether each wanted text is one piece, or a few in a row: new markup may split a text.
export function holdsTexts(pieces, wanted) {
  const keys = pieces.map(spelled);
  const runs = new Set(keys.flatMap((_, at) => [1, 2, 3].map((length) => keys.slice(at, at + length).join(''))));
  return wanted.every((text) => runs.has(spelled(text)));
}

// Where a text has the words that were searched for, or -1. A number is never cut short: 1 is not 19.
export function placeOfWords(text, searched, mayBeCut = false) {
  const [whole, part] = [text, searched].map((each) => ` ${each.normalize('NFKC').toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join(' ') ?? ''}`);
  return part.trim() ? `${whole} `.indexOf(mayBeCut && !/\d$/.test(part) ? part : `${part} `) : -1;
}
