// Choosing what to record about the surroundings of an element, and checking that a candidate has the same.

import { countEach } from '../base/strings';
import type { DomElement } from '../base/types';
import { isListening } from '../dom/listeners';
import { ancestor, contains, isText, queryAll, safeNode, siblingsOf, styleOf } from '../dom/tree';
import { isRow, ROW_ROLES, rowTextParts } from '../refs/rows';
import { describe } from '../semantics/describe';
import { isEntryField } from '../semantics/field-kinds';
import { HEADINGS, roleOf } from '../semantics/roles';
import { anchorOf } from './anchors';
import { type Context, RECORD_ROLES } from './context';
import { containsTexts, indexOfWords, isSameName, matchKey } from './matching';
import { rowKeyQualifiers, textsInColumn, withoutOrdinal } from './row-keys';
import type { Anchor, Qualifier, RecordedTarget } from './types';

export function inContext(meaning: RecordedTarget, context: Context): boolean {
  const { row = [], section, toldBy } = meaning;
  if (section !== undefined && !isSameName(context.section?.title ?? '', section)) return false;
  const inColumn = row.length ? textsInColumn(meaning.column, context) : null;
  if (toldBy === 'rowStart') return (inColumn ?? context.stable).some((text) => indexOfWords(text, row[0] ?? '') === 0);
  if (inColumn && !containsTexts(inColumn, row.slice(0, 1))) return false;
  // A flat row may have swallowed a neighbour that lost its own control, so part of one proves nothing.
  if (toldBy === 'wholeRow' || (context.flat && row.length && toldBy !== 'rowValues')) {
    return context.stable.length === row.length && row.every((text, at) => isSameName(context.stable[at], text));
  }
  return containsTexts(toldBy === 'rowValues' ? context.all : [...context.stable, context.section?.title ?? ''], row);
}

// One of a list of like things that each go by their own name, whatever their role.
function isChoice(element: DomElement): boolean {
  const alike = (other: DomElement) =>
    other &&
    other.localName === element.localName &&
    other.classList[0] === element.classList[0] &&
    roleOf(other) === roleOf(element) &&
    isListening(other) === isListening(element) &&
    styleOf(other).cursor === styleOf(element).cursor;
  const siblings = siblingsOf(element);
  const isListed =
    /^(generic|listitem|row)$/.test(roleOf(element)) &&
    siblings.length > 1 &&
    siblings.every(alike) &&
    ![...safeNode(element.parentNode)!.childNodes].some((node) => isText(node) && node.data.trim());
  return describe(element).name !== '' && (isListed || roleOf(element) === 'option');
}

// What must stay around an element that has no duplicate: the record, card or dialog that it acts on.
export function qualifierOfUnique(own: Context): Qualifier {
  const { element, row, stable, plain, section } = own;
  const role = roleOf(row);
  if (isChoice(element) && !ancestor(element, (at) => /^(row|dialog|alertdialog)$/.test(roleOf(at)))) return {};
  if (RECORD_ROLES.has(role)) {
    const isTitle =
      roleOf(element) === 'link' && contains(element, rowTextParts(row).find((textPart) => !textPart.volatile)?.from);
    return isTitle ? {} : (rowKeyQualifiers(own, [own]).next().value ?? {});
  }
  if (isEntryField(element)) return {};
  if (ROW_ROLES.has(role))
    return section && contains(row, section.container) ? { section: section.title } : { row: stable.slice(0, 1) };
  const alike = (other: DomElement) =>
    other !== row && other.localName === row.localName && other.className === row.className;
  const repeated = row.className && siblingsOf(row).some(alike);
  if (repeated) return { row: stable.slice(0, 1) };
  if (queryAll(row, 'input, select, textarea').some(isEntryField)) return {}; // It sends a form.
  // A few words beside a button are most likely what it acts on.
  const captioned = roleOf(element) !== 'link' && plain.length <= 3 && !row.querySelector(HEADINGS);
  return isRow(row) ? { row: stable.slice(0, 1) } : captioned ? { row: plain.slice(0, 1) } : {};
}

// Ways to tell one of several duplicates from the rest, the most durable first.
export function* duplicateQualifiers(own: Context, contexts: Context[]): Generator<Qualifier, void> {
  const { element, row, stable, section } = own;
  const distinctive = (texts: string[], key: 'stable' | 'all') => {
    const counts = countEach(contexts.flatMap((context) => [...new Set(context[key].map(matchKey))]));
    // A card repeats its wording, which may change. A cell holds data, even where every row has the same today.
    return texts.filter(
      (text) => counts.get(matchKey(text))! < contexts.length || (roleOf(row) === 'row' && own.plain.includes(text)),
    );
  };
  const titled = section ? { section: section.title } : {};
  const inRecord = ancestor(element, (at) => RECORD_ROLES.has(roleOf(at)) || roleOf(at) === 'article');
  if (section && !inRecord && (section.whole || isEntryField(element))) {
    const alone = contexts.filter((context) => context.section?.container === section.container).length === 1;
    if (alone || isEntryField(element)) {
      // An anchor of its own lets the title be reworded, unless it may only number the sections.
      const isOwn = (key: Anchor, value: string | undefined) =>
        value &&
        !/\d/.test(value) &&
        contexts.every((other) => other === own || anchorOf(other.element, key) !== value);
      const toldBy = (['fieldName', 'testid'] as const).find((key) => isOwn(key, anchorOf(element, key)));
      yield toldBy ? { ...titled, toldBy } : titled;
    }
  }
  if (!own.flat) {
    yield* rowKeyQualifiers(own, contexts);
    for (const texts of [withoutOrdinal(stable, row), stable]) {
      yield { row: distinctive(texts, 'stable') };
      yield { row: texts, ...titled };
    }
  }
  yield { row: stable, toldBy: 'wholeRow' };
  yield { row: stable, ...titled, toldBy: 'wholeRow' };
  for (const toldBy of ['fieldName', 'href', 'testid'] as const) yield { toldBy };
  yield { row: distinctive(own.all, 'all'), toldBy: 'rowValues' };
  yield { toldBy: 'id' };
}
