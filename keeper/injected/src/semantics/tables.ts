// A row's cells, some of which may lie outside its element, and their columns' headers.

import { callCache } from '../base/cache';
import { normalizeWhiteSpace } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, childElements, parentElementOf, queryAll, safeNode } from '../dom/tree';
import { hasBox, isVisible } from '../dom/visibility';
import { roleOf } from './roles';
import { visibleText } from './text';

const rowsByGrid = callCache<DomElement, Map<string, DomElement[]>>();
const titlesByRow = callCache<DomElement, string[]>();
const cellsBySection = callCache<DomElement, Map<DomElement, DomElement[]>>();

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

// A grid with pinned columns draws each row in several parts, side by side. Any other element is its own only part.
export function partsOfRow(row: DomElement): DomElement[] {
  const index = row.getAttribute('aria-rowindex');
  const grid = index && gridOf(row);
  if (!grid) return [row];
  const parts = (rowsByGrid.get(grid) ?? rowsByGrid.set(grid, rowsByIndex(grid)).get(grid)!).get(index) ?? [];
  if (parts.length < 2) return [row];
  // A removed row may still be fading out, and a grid may lay a copy of a row over it.
  const box = (part: DomElement) => part.getBoundingClientRect();
  const level = parts.filter((part) => Math.abs(box(part).top - box(row).top) < 2);
  const columns = level.flatMap(childElements).flatMap((cell) => cell.getAttribute('aria-colindex') ?? []);
  const areDistinct = [level.map(parentElementOf), columns].every((all) => new Set<unknown>(all).size === all.length);
  return level.includes(row) && areDistinct ? level : [row];
}

// Each row's cells, with those that reach down into it. Empty if none does.
function withSpannedCells(section: DomElement): Map<DomElement, DomElement[]> {
  const rows = new Map<DomElement, DomElement[]>();
  if (!section.querySelector(':scope > tr > [rowspan]:not([rowspan="1"])')) return rows;
  let above: { cell: DomElement; left: number }[] = [];
  for (const row of childElements(section).filter(hasBox)) {
    const own = childElements(row).map((cell) => ({
      cell,
      left: Number(cell.getAttribute('rowspan') ?? 1) || Infinity,
    }));
    const held = above.map(({ cell, left }) => (left > 1 ? { cell, left: left - 1 } : own.shift()));
    above = [...held.filter((place) => !!place), ...own];
    rows.set(
      row,
      above.map(({ cell }) => cell),
    );
  }
  return rows;
}

function spannedCellsOf(row: DomElement): DomElement[] | undefined {
  const section = row.localName === 'tr' && parentElementOf(row);
  if (!section) return undefined;
  return (cellsBySection.get(section) ?? cellsBySection.set(section, withSpannedCells(section)).get(section)!).get(row);
}

export const cellsOfRow = (row: DomElement) => spannedCellsOf(row) ?? partsOfRow(row).flatMap(childElements);
// What holds a row's text.
export const contentsOfRow = (row: DomElement) => spannedCellsOf(row) ?? partsOfRow(row);

function titlesIn(row: DomElement): string[] {
  const cells = cellsOfRow(row);
  // A grid may hide its headers, and show a copy that does not scroll.
  const title = (cell: DomElement) => (isVisible(cell) ? visibleText(cell, 100) : cell.textContent);
  return cells.filter((cell) => roleOf(cell) === 'columnheader').length > cells.length / 2
    ? cells.map((cell) => normalizeWhiteSpace(title(cell)))
    : [];
}

export function headersOver(row: DomElement): string[] {
  const table = ancestor(row, (at) => /^(table|grid|treegrid)$/.test(roleOf(at)));
  const first = safeNode(table?.querySelector(':is(tr:not([role]), [role=row])'));
  if (!first || partsOfRow(row).includes(first)) return [];
  return titlesByRow.get(first) ?? titlesByRow.set(first, titlesIn(first)).get(first)!;
}
