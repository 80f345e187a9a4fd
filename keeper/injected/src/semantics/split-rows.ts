// A grid with pinned columns draws each row in several parts, which share an `aria-rowindex`.

import { callCache } from '../base/cache';
import type { DomElement } from '../base/types';
import { childElements, parentElementOf, queryAll } from '../dom/tree';
import { hasBox } from '../dom/visibility';

const rowsByGrid = callCache<DomElement, Map<string, DomElement[]>>();

const gridOf = (row: DomElement) =>
  parentElementOf(row)?.closest('[role=grid], [role=treegrid], [role=table]') as DomElement | null;

function rowsByIndex(grid: DomElement): Map<string, DomElement[]> {
  const rows = new Map<string, DomElement[]>();
  for (const row of queryAll(grid, ':is(tr, [role=row])[aria-rowindex]')) {
    const index = row.getAttribute('aria-rowindex')!;
    if (gridOf(row) === grid && hasBox(row)) rows.set(index, [...(rows.get(index) ?? []), row]);
  }
  return rows;
}

// From left to right. Any other element is its own only part.
export function partsOfRow(row: DomElement): DomElement[] {
  const index = row.getAttribute('aria-rowindex');
  const grid = index && gridOf(row);
  if (!grid) return [row];
  const parts = (rowsByGrid.get(grid) ?? rowsByGrid.set(grid, rowsByIndex(grid)).get(grid)!).get(index) ?? [];
  // A removed row may still be fading out, and groups of rows may each be numbered from 1.
  const isLevel = (part: DomElement) =>
    Math.abs(part.getBoundingClientRect().top - row.getBoundingClientRect().top) < 2;
  const level = parts.length > 1 ? parts.filter(isLevel) : [];
  return level.includes(row) && new Set(level.map(parentElementOf)).size === level.length ? level : [row];
}

export const cellsOfRow = (row: DomElement) => partsOfRow(row).flatMap(childElements);
