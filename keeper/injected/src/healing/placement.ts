// What is above an element in a table or a tree: the header of its own column, and its node's parent.

import type { DomElement } from '../base/types';
import { ancestor, contains, parentOf, queryAll } from '../dom/tree';
import { partKey, rowTextParts } from '../refs/rows';
import { roleOf } from '../semantics/roles';
import { cellsOfRow, headersOver } from '../semantics/tables';
import { indexOfWords, isSameName, matchKey } from './matching';
import type { Placement } from './types';

const closestWithRole = (element: DomElement | null, role: string) => ancestor(element, (at) => roleOf(at) === role);

function headerOf(element: DomElement): string | undefined {
  const row = closestWithRole(parentOf(element), 'row');
  return (row && headersOver(row)[cellsOfRow(row).findIndex((cell) => contains(cell, element))]) || undefined;
}

function parentNodeOf(element: DomElement): string | undefined {
  const item = closestWithRole(element, 'treeitem');
  const tree = item && closestWithRole(item, 'tree');
  if (!tree) return undefined;
  const levelOf = (each: DomElement) => {
    let groups = 0;
    for (let at = each; at !== tree; at = parentOf(at)!) groups += Number(roleOf(at) === 'group');
    return Number(each.getAttribute('aria-level')) || groups + 1;
  };
  const [items, level] = [queryAll(tree, '[role=treeitem]'), levelOf(item)];
  const parent = items.slice(0, Math.max(items.indexOf(item), 0)).findLast((each) => levelOf(each) < level);
  const title = parent && rowTextParts(parent).find((textPart) => !textPart.volatile);
  return title && partKey(title);
}

// A button does the same in whichever column it is.
export function placementOf(element: DomElement): Placement {
  const [header, parent] = [roleOf(element) !== 'button' && headerOf(element), parentNodeOf(element)];
  return { ...(header && { header }), ...(parent && { parent }) };
}

export function isPlacedAs({ header, parent }: Placement, element: DomElement): boolean {
  if (parent !== undefined && !isSameName(parentNodeOf(element) ?? '', parent)) return false;
  const own = header === undefined ? undefined : headerOf(element);
  if (!own || matchKey(own) === matchKey(header!)) return true;
  // A header may gain a count or a note on its sorting.
  const headers = headersOver(closestWithRole(parentOf(element), 'row')!);
  return !headers.map(matchKey).includes(matchKey(header!)) && indexOfWords(own, header!) === 0;
}
