// A table as a grid: a cell that spans rows or columns is repeated in each, so that columns stay aligned.
(/** @type {string | null} */ selector) => {
  const shown = (/** @type {Element} */ element) => element.checkVisibility?.() !== false;
  const tables = [...document.querySelectorAll(selector ?? 'table')]
    .map((found) => (found.localName === 'table' ? /** @type {HTMLTableElement} */ (found) : found.querySelector('table')))
    .filter((table) => table !== null)
    .filter(shown);
  if (!tables.length) return { ok: false, headers: [], rows: [], count: 0 };
  const rows = [...tables[0].rows].filter(shown);
  /** @type {string[][]} */
  const grid = rows.map(() => []);
  rows.forEach((row, top) => {
    let left = 0;
    for (const cell of [...row.cells].filter(shown)) {
      while (grid[top][left] !== undefined) left++;
      const text = cell.innerText.replace(/\s+/g, ' ').trim();
      const bottom = Math.min(rows.length, top + (cell.rowSpan || rows.length));
      for (let y = top; y < bottom && rows[y].parentNode === row.parentNode; y++) {
        for (let x = left; x < left + cell.colSpan; x++) grid[y][x] = text;
      }
    }
  });
  const isHead = (/** @type {HTMLTableRowElement} */ row) => row.parentElement?.localName === 'thead' || [...row.cells].every((cell) => cell.localName === 'th');
  let heads = 0;
  while (heads < rows.length && isHead(rows[heads])) heads++;
  const width = grid.reduce((most, line) => Math.max(most, line.length), 0);
  const across = (/** @type {(x: number) => string} */ read) => Array.from({ length: width }, (_, x) => read(x));
  const title = (/** @type {number} */ x) => [...new Set(grid.slice(0, heads).map((line) => line[x]).filter(Boolean))].join(' ');
  const body = grid.slice(heads).filter((line) => line.length).map((line) => across((x) => line[x] ?? ''));
  return { ok: true, headers: heads ? across(title) : [], rows: body, count: body.length };
}
