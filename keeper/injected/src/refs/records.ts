// What a ref stands for: an element, its role and name, and the text of the row that tells it from its duplicates.
// An id is valid only while those stay the same. When they change, the ref is stale and the element gets a new id.

import { ActionError } from '../base/action-error';
import type { DomElement, ElementId, Offset, Point, RoleAndName } from '../base/types';
import { ancestor, contains, focusedElement, parentOf } from '../dom/tree';
import { editorSurface } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor } from '../semantics/field-kinds';
import {
  contextsOf,
  isRow,
  maskClocks,
  ordinalOf,
  partKey,
  type RequiredText,
  rowText,
  rowTextParts,
  uniqueContext,
} from './rows';
import { type ViewState, viewStateChange, viewStateOf } from './view-state';

// Where the pointer was last sent for an element.
interface ClickTarget extends Point {
  surface: WeakRef<DomElement>;
  place: string;
  offset: Offset | null;
  written?: (pressed: boolean) => boolean;
}

interface RefRecord extends RoleAndName {
  element: WeakRef<DomElement>;
  row: WeakRef<DomElement> | null;
  rowText: string;
  flat: boolean;
  requiredTexts: RequiredText[];
  isUnique: boolean;
  nameHasClock: boolean;
  viewState: ViewState | null;
  hoveredName?: string;
  clickTarget?: ClickTarget;
}

// That the element has gone, or what it is now.
interface Change extends Partial<RoleAndName> {
  gone?: true;
  row?: string;
}

export const records = new Map<ElementId, RefRecord>();
const latestId = new WeakMap<DomElement, ElementId>();
let nextId = 1;

export function currentRow(record: RefRecord, element: DomElement): DomElement | null {
  const row = record.row?.deref();
  return row && contains(row, element) ? row : (ancestor(parentOf(element), isRow) ?? parentOf(element));
}

// Null while the ref is valid, else what has changed.
export function changeOf(record: RefRecord | undefined): Change | null {
  const element = record?.element.deref();
  if (!record || !element?.isConnected) return { gone: true };
  const now = describe(element);
  // An editor may tell a screen reader, in its name, which line the caret is on.
  const unnumbered = (name: string) => name.replace(/\d+/g, '');
  if (
    now.name !== record.name &&
    unnumbered(now.name) === unnumbered(record.name) &&
    element === focusedElement() &&
    editorSurface(element)
  )
    record.name = now.name;
  const sameName = record.nameHasClock ? maskClocks(now.name) === maskClocks(record.name) : now.name === record.name;
  if (now.role !== record.role || !(sameName || now.name === record.hoveredName)) return now;
  const viewState = record.viewState && viewStateChange(record.viewState, element);
  if (viewState) return { ...now, row: viewState };
  if (!record.requiredTexts.length) return null;
  const row = currentRow(record, element);
  const textParts = rowTextParts(row!, record.flat);
  let found = 0;
  for (const textPart of textParts) {
    const required = record.requiredTexts[found];
    const renumbered = required?.ordinal && parseInt(textPart.text.replace('#', '')) === ordinalOf(row!);
    if (required && (renumbered || required.text === textPart.text || required.text === partKey(textPart))) found++;
  }
  return found === record.requiredTexts.length ? null : { ...now, row: rowText(textParts, element) };
}

export const validId = (element: DomElement): ElementId =>
  latestId.has(element) && !changeOf(records.get(latestId.get(element)!)) ? latestId.get(element)! : 0;

// Ids for `wanted`, which are among `all`: every element of the page that can have one.
export function issueIds(all: DomElement[], wanted = all): Map<DomElement, ElementId> {
  const ids = new Map(wanted.map((element) => [element, validId(element)]));
  const families = new Map<string, DomElement[]>();
  for (const element of all) {
    const { role, name } = describe(element);
    const key = `${role} ${maskClocks(name)}`;
    (families.get(key) ?? families.set(key, []).get(key))!.push(element);
  }
  for (const family of families.values()) {
    // An element that had no duplicate when it got its id is told apart afresh once it has one.
    const due = (element: DomElement) =>
      ids.get(element) === 0 || (family.length > 1 && records.get(ids.get(element)!)?.isUnique);
    if (!family.some(due)) continue;
    const contexts = family.length > 1 ? contextsOf(family) : [uniqueContext(family[0])];
    family.forEach((element, index) => {
      if (!due(element)) return;
      const { row, flat, requiredTexts } = contexts[index];
      const id = ids.get(element) || nextId++;
      const isUnique = family.length === 1;
      const described = describe(element);
      records.set(id, {
        ...described,
        element: new WeakRef(element),
        row: row && new WeakRef(row),
        flat,
        requiredTexts,
        isUnique,
        viewState: requiredTexts.length ? null : viewStateOf(element),
        nameHasClock: isUnique && /\p{L}/u.test(maskClocks(described.name)),
        rowText: requiredTexts.length ? rowText(rowTextParts(row!, flat), element) : '',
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

// A row's counts and sums, like the page before a Next button, are what its own buttons change: using one keeps its ref
// good.
export function markActedOn(id: ElementId): void {
  const record = records.get(id);
  if (record) record.requiredTexts = record.requiredTexts.filter((required) => !required.quantity);
  if (record?.viewState) record.viewState.caption = '';
}

export function resolveRef(id: ElementId): DomElement {
  const record = records.get(id);
  const change = changeOf(record);
  if (!change) return elementOf(id);
  throw new ActionError('stale', {
    was: record && {
      role: record.role,
      name: record.name,
      row: record.rowText || record.viewState?.text || (change.row && record.viewState?.caption),
    },
    now: change,
  });
}

// An id that was good when the input was sent still reads back, whatever the input did to the element.
export function fieldOf(id: ElementId): DomElement {
  const element = records.get(id)?.element.deref();
  if (!element) throw new ActionError('stale', { now: { gone: true } });
  return fieldFor(element);
}

// For an id that this action has already checked with `resolveRef`.
export const recordOf = (id: ElementId): RefRecord => records.get(id)!;
export const elementOf = (id: ElementId): DomElement => recordOf(id).element.deref()!;
