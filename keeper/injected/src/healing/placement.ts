// What is above an element in a table or a tree: the header of its own column, and its node's parent.

import { callCache } from '../base/cache';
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

const parentsByTree = callCache<DomElement, Map<DomElement, DomElement | undefined>>();

// A flat tree tells its nesting only by `aria-level`.
function parentsIn(tree: DomElement): Map<DomElement, DomElement | undefined> {
  const parents = new Map<DomElement, DomElement | undefined>();
  const path: { item: DomElement; level: number }[] = [];
  for (const item of queryAll(tree, '[role=treeitem]')) {
    let groups = 0;
    for (let at = item; at !== tree; at = parentOf(at)!) groups += Number(roleOf(at) === 'group');
    const level = Number(item.getAttribute('aria-level')) || groups + 1;
    while (path.length && path.at(-1)!.level >= level) path.pop();
    parents.set(item, path.at(-1)?.item);
    path.push({ item, level });
  }
  return parents;
}

function parentNodeOf(element: DomElement): string | undefined {
  const item = closestWithRole(element, 'treeitem');
  const tree = item && closestWithRole(item, 'tree');
  if (!tree) return undefined;
  if (!parentsByTree.has(tree)) parentsByTree.set(tree, parentsIn(tree));
  const parent = parentsByTree.get(tree)!.get(item);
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
