// What a ref stands for: an element, its role and name, and the text of the row that tells it from its twins.
// An id is only ever valid for that meaning. When the element comes to mean something else, it gets a new id.

import { Refusal } from '../base/refusal';
import { ancestor, contains, focusedElement, parentOf } from '../dom/tree';
import { editorSurface } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor } from '../semantics/field-kinds';
import { contextsOf, isRow, keyOf, loneContext, ordinalOf, rowPieces, rowText, withoutClocks } from './rows';
import { subjectChange, subjectOf } from './view-state';

export const records = new Map();
const latestId = new WeakMap();
let nextId = 1;

export function currentRow(record, element) {
  const row = record.row?.deref();
  return row && contains(row, element) ? row : ancestor(parentOf(element), isRow) ?? parentOf(element);
}

// Null while the record holds, else how it has stopped holding.
export function changeOf(record) {
  const element = record?.element.deref();
  if (!element?.isConnected) return { gone: true };
  const now = describe(element);
  // An editor may tell a screen reader, in its name, which line the caret is on.
  const unnumbered = (name) => name.replace(/\d+/g, '');
  if (now.name !== record.name && unnumbered(now.name) === unnumbered(record.name) && element === focusedElement() && editorSurface(element)) record.name = now.name;
  const sameName = record.ticks ? withoutClocks(now.name) === withoutClocks(record.name) : now.name === record.name;
  if (now.role !== record.role || !(sameName || now.name === record.hoveredName)) return now;
  const subject = record.subject && subjectChange(record.subject, element);
  if (subject) return { ...now, row: subject };
  if (!record.needs.length) return null;
  const row = currentRow(record, element);
  const pieces = rowPieces(row, record.flat);
  let found = 0;
  for (const piece of pieces) {
    const need = record.needs[found];
    const renumbered = need?.ordinal && parseInt(piece.text.replace('#', '')) === ordinalOf(row);
    if (need && (renumbered || need.text === piece.text || need.text === keyOf(piece))) found++;
  }
  return found === record.needs.length ? null : { ...now, row: rowText(pieces, element) };
}

export const validId = (element) => (latestId.has(element) && !changeOf(records.get(latestId.get(element))) ? latestId.get(element) : 0);

// Ids for `wanted`, which are among `all`: every element of the page that can have one.
export function issueIds(all, wanted = all) {
  const ids = new Map(wanted.map((element) => [element, validId(element)]));
  const families = new Map();
  for (const element of all) {
    const { role, name } = describe(element);
    const key = `${role} ${withoutClocks(name)}`;
    (families.get(key) ?? families.set(key, []).get(key)).push(element);
  }
  for (const family of families.values()) {
    // An element that had no twin when it got its id is told apart afresh once it has one.
    const due = (element) => ids.get(element) === 0 || (family.length > 1 && records.get(ids.get(element))?.lone);
    if (!family.some(due)) continue;
    const contexts = family.length > 1 ? contextsOf(family) : [loneContext(family[0])];
    family.forEach((element, index) => {
      if (!due(element)) return;
      const { row, flat, needs } = contexts[index];
      const id = ids.get(element) || nextId++;
      const lone = family.length === 1;
      const described = describe(element);
      records.set(id, {
        ...described, element: new WeakRef(element), row: row && new WeakRef(row), flat, needs, lone,
        subject: needs.length ? null : subjectOf(element),
        ticks: lone && /\p{L}/u.test(withoutClocks(described.name)),
        rowText: needs.length ? rowText(rowPieces(row, flat), element) : '',
      });
      latestId.set(element, id);
      ids.set(element, id);
    });
  }
  if (records.size > all.length * 2 + 5000) {
    for (const [id, record] of records) if (!record.element.deref()?.isConnected) records.delete(id);
  }
  return ids;
}

// A row's counts and sums, like the page before a Next button, are what its own buttons change: using one keeps its ref good.
export function acted(id) {
  const record = records.get(id);
  if (record) record.needs = record.needs.filter((need) => !need.quantity);
  if (record?.subject) record.subject.caption = '';
}

export function trusted(id) {
  const record = records.get(id);
  const change = changeOf(record);
  if (!change) return record.element.deref();
  throw new Refusal('stale', { was: record && { role: record.role, name: record.name, row: record.rowText || record.subject?.text || (change.row && record.subject?.caption) }, now: change });
}

// An id that was good when the input was sent still reads back, whatever the input did to the element.
export function fieldOf(id) {
  const element = records.get(id)?.element.deref();
  if (!element) throw new Refusal('stale', { now: { gone: true } });
  return fieldFor(element);
}
