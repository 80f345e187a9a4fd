// Choosing what to record about the surroundings of an element, and checking that a candidate has the same.

import { tally } from '../base/strings';
import { isListening } from '../dom/listeners';
import { ancestor, contains, isText, siblingsOf, styleOf, unclobbered } from '../dom/tree';
import { ROW_ROLES, isRow, rowPieces } from '../refs/rows';
import { describe } from '../semantics/describe';
import { isEntryField } from '../semantics/field-kinds';
import { HEADINGS, roleOf } from '../semantics/roles';
import { anchorOf } from './anchors';
import { RECORD_ROLES, holdsTexts, placeOfWords, spelled } from './context';
import { identifyingSettings, isInColumn, withoutOrdinal } from './row-keys';

export function inContext(meaning, context) {
  const { row = [], section, toldBy } = meaning;
  if (section !== undefined && spelled(context.section?.title ?? '') !== spelled(section)) return false;
  if (!isInColumn({ row, column: meaning.column }, context)) return false;
  if (toldBy === 'rowStart') return context.firm.some((text) => placeOfWords(text, row[0] ?? '') === 0);
  // A flat row may have swallowed a neighbour that lost its own control, so part of one proves nothing.
  if (toldBy === 'wholeRow' || (context.flat && row.length && toldBy !== 'rowValues')) {
    return context.firm.map(spelled).join('\n') === row.map(spelled).join('\n');
  }
  return holdsTexts(toldBy === 'rowValues' ? context.all : [...context.firm, context.section?.title ?? ''], row);
}

// One of a list of like things that each go by their own name, whatever their role.
function isChoice(element) {
  const alike = (other) => other && other.localName === element.localName && other.classList[0] === element.classList[0] &&
    roleOf(other) === roleOf(element) && (isListening(other) === isListening(element)) && styleOf(other).cursor === styleOf(element).cursor;
  const siblings = siblingsOf(element);
  const isListed = /^(generic|listitem|row)$/.test(roleOf(element)) && siblings.length > 1 && siblings.every(alike) &&
    ![...unclobbered(element.parentNode).childNodes].some((node) => isText(node) && node.data.trim());
  return describe(element).name !== '' && (isListed || roleOf(element) === 'option');
}

// What must stay around an element that has no twin: the record, card or dialog that it acts on.
export function loneSetting(own) {
  const { element, row, firm, plain, section } = own;
  const role = roleOf(row);
  if (isChoice(element) && !ancestor(element, (at) => /^(row|dialog|alertdialog)$/.test(roleOf(at)))) return {};
  if (RECORD_ROLES.has(role)) {
    const isTitle = roleOf(element) === 'link' && contains(element, rowPieces(row).find((piece) => !piece.weak)?.from);
    return isTitle ? {} : identifyingSettings(own, [own]).next().value ?? {};
  }
  if (isEntryField(element)) return {};
  if (ROW_ROLES.has(role)) return section && contains(row, section.container) ? { section: section.title } : { row: firm.slice(0, 1) };
  const alike = (other) => other !== row && other.localName === row.localName && other.className === row.className;
  const repeated = row.className && siblingsOf(row).some(alike);
  if (repeated) return { row: firm.slice(0, 1) };
  if ([...row.querySelectorAll('input, select, textarea')].some(isEntryField)) return {}; // It sends a form.
  // A few words beside a button are most likely what it acts on.
  const captioned = roleOf(element) !== 'link' && plain.length <= 3 && !row.querySelector(HEADINGS);
  return isRow(row) ? { row: firm.slice(0, 1) } : captioned ? { row: plain.slice(0, 1) } : {};
}

// Ways to tell one of several twins from the rest, the most durable first.
export function* twinSettings(own, contexts) {
  const { element, row, firm, section } = own;
  const telling = (texts, key) => {
    const counts = tally(contexts.flatMap((context) => [...new Set(context[key].map(spelled))]));
    // A card repeats its wording, which may change. A cell holds data, even where every row has the same today.
    return texts.filter((text) => counts.get(spelled(text)) < contexts.length || (roleOf(row) === 'row' && own.plain.includes(text)));
  };
  const titled = section ? { section: section.title } : {};
  const inRecord = ancestor(element, (at) => RECORD_ROLES.has(roleOf(at)) || roleOf(at) === 'article');
  if (section && !inRecord && (section.whole || isEntryField(element))) {
    const alone = contexts.filter((context) => context.section?.container === section.container).length === 1;
    if (alone || isEntryField(element)) {
      // An anchor of its own lets the title be reworded, unless it may only number the sections.
      const isOwn = (key, value) => value && !/\d/.test(value) && contexts.every((other) => other === own || anchorOf(other.element, key) !== value);
      const toldBy = ['fieldName', 'testid'].find((key) => isOwn(key, anchorOf(element, key)));
      yield toldBy ? { ...titled, toldBy } : titled;
    }
  }
  if (!own.flat) {
    yield* identifyingSettings(own, contexts);
    for (const texts of [withoutOrdinal(firm, row), firm]) {
      yield { row: telling(texts, 'firm') };
      yield { row: texts, ...titled };
    }
  }
  yield { row: firm, toldBy: 'wholeRow' };
  yield { row: firm, ...titled, toldBy: 'wholeRow' };
  for (const toldBy of ['fieldName', 'href', 'testid']) yield { toldBy };
  yield { row: telling(own.all, 'all'), toldBy: 'rowValues' };
  yield { toldBy: 'id' };
}
