// What surrounds an element, in words that outlast a redesign: the text of its row, and the title of its section.

import { callCache } from '../base/cache';
import { normalizeWhiteSpace, wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, childrenOf, contains, isElement, parentElementOf, parentOf, precedes, safeNode } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { MAX_ROW_TEXTS, partKey, ROW_ROLES, rowsOf, rowTextParts, type TextPart, textPartsOf } from '../refs/rows';
import { describe } from '../semantics/describe';
import { isEntryField } from '../semantics/field-kinds';
import { labelOf, labelsOf, nativeName } from '../semantics/names';
import { HEADINGS, roleOf } from '../semantics/roles';

interface Header {
  child: DomElement;
  heading: DomElement;
}

interface Section {
  title: string;
  container: DomElement;
  whole: boolean;
}

// An element's row. `stable` leaves out texts that change in ordinary use, and `plain` also those of links and labels.
export interface Context {
  element: DomElement;
  row: DomElement;
  flat: boolean;
  section: Section | null;
  textParts: TextPart[];
  all: string[];
  stable: string[];
  plain: string[];
}

const headersByContainer = callCache<DomElement, Header[]>();

const TITLED_ROLES = wordSet('dialog alertdialog group radiogroup region form navigation tabpanel table article');
const PAGE_PARTS = wordSet('banner contentinfo complementary');
export const RECORD_ROLES = wordSet('row listitem option treeitem');
const CHOICE_ROLES = wordSet('option treeitem menuitem menuitemradio menuitemcheckbox tab');

// The children of a container that are, or only wrap, a heading.
function headersIn(container: DomElement): { child: DomElement; heading: DomElement }[] | undefined {
  if (!headersByContainer.has(container)) {
    const headers: Header[] = [];
    for (const child of childrenOf(container).filter(isElement)) {
      const heading = child.matches(HEADINGS) ? child : child.querySelector<DomElement>(HEADINGS);
      if (!heading || !isVisible(heading)) continue;
      const onlyWraps = rowTextParts(child).every((textPart) => textPart.volatile || contains(heading, textPart.from));
      const holdsBody = child.localName !== 'header' && child.querySelector('input, select, textarea');
      if ((onlyWraps || child.localName === 'header') && !holdsBody) headers.push({ child, heading });
    }
    headersByContainer.set(container, headers);
  }
  return headersByContainer.get(container);
}

// The nearest title above it, and what that is the title of.
function sectionOf(element: DomElement): Section | null {
  for (let from = element, at: DomElement | null; (at = parentOf(from)); from = at) {
    const role = roleOf(at);
    const whole = TITLED_ROLES.has(role) || /^(section|form)$/.test(at.localName);
    const headers = headersIn(at)!.filter(({ child }) => child !== from);
    const before = headers.findLast(({ child }) => precedes(child, from));
    const header = before ?? (whole && headers.length === 1 ? headers[0] : null);
    const title =
      (whole && (labelOf(at) || normalizeWhiteSpace(nativeName(at) ?? ''))) ||
      (header && describe(header.heading).name);
    if (title || PAGE_PARTS.has(role))
      return { title: title || role, container: at, whole: whole || PAGE_PARTS.has(role) };
  }
  return null;
}

// The other choices of a list or a menu say nothing about this one, and change with each search.
const isInNeighbour = (node: Node, element: DomElement) =>
  !!ancestor(parentOf(node), (at) => CHOICE_ROLES.has(roleOf(at)) && !contains(at, element));

// A field's label is that field's name, which may be reworded, so it does not identify the row.
function surroundingTexts(
  element: DomElement,
  textParts: TextPart[],
): { textParts: TextPart[]; stable: string[]; plain: string[]; all: string[] } {
  const own = labelsOf(element);
  const others = textParts.filter(
    ({ from }) => ![element, ...own].some((part) => contains(part, from)) && !isInNeighbour(from, element),
  );
  const labelsField = ({ from }: TextPart) => {
    const control = parentElementOf(from)?.closest('label')?.control;
    return !!control && isEntryField(control);
  };
  const stable = others.filter(
    (textPart) => !textPart.volatile && !labelsField(textPart) && !/^now$/i.test(textPart.text),
  ); // As in "Modified: now".
  const plain = stable.filter(({ from }) => !parentElementOf(from)?.closest('a, label'));
  return { textParts: stable, stable: stable.map(partKey), plain: plain.map(partKey), all: others.map(partKey) };
}

// With no duplicate to bound it, its row is an evident one, or else the least part of the page that says something.
function rowOfUnique(element: DomElement): DomElement {
  let row = parentOf(element);
  while (row && !surroundingTexts(element, rowTextParts(row)).stable.length && !RECORD_ROLES.has(roleOf(row)))
    row = parentOf(row);
  return ancestor(parentOf(element), (at) => ROW_ROLES.has(roleOf(at))) ?? row ?? element;
}

// A row with no element of its own is what lies since the previous duplicate.
function flatRowTextParts(row: DomElement, holders: Set<Node>): TextPart[] {
  const nodes: Node[] = [row];
  for (
    let at = safeNode(row.previousSibling);
    at && !holders.has(at) && nodes.length < MAX_ROW_TEXTS;
    at = safeNode(at.previousSibling)
  )
    nodes.unshift(at);
  return textPartsOf(nodes);
}

// For elements of one role and name.
export function contextsFor(duplicates: DomElement[]): Context[] {
  const rows = duplicates.length > 1 ? rowsOf(duplicates) : [{ row: rowOfUnique(duplicates[0]), flat: false }];
  const holders = new Set(rows.map(({ row }) => row));
  return rows.map(({ row, flat }, index) => {
    const element = duplicates[index];
    const evident = ROW_ROLES.has(roleOf(row));
    const found = surroundingTexts(element, flat && !evident ? flatRowTextParts(row, holders) : rowTextParts(row));
    const isRegion =
      !evident && (found.stable.length > MAX_ROW_TEXTS / 2 || row === document.body || roleOf(row) === 'main');
    return {
      element,
      row,
      flat: flat && !evident,
      section: sectionOf(element),
      ...(isRegion ? { textParts: [], stable: [], plain: [], all: [] } : found),
    };
  });
}
