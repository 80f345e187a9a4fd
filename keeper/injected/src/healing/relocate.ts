// Self-healing locators: recording a target for an element, and finding it again in another version of the page.

import { foldCase, hashText, wordSet } from '../base/strings';
import type { DomElement, ElementId } from '../base/types';
import { eitherContains, innermost, isPassword, parentOf, queryDeep, siblingsOf, testIdOf } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { type Identified, identify } from '../refs/locate';
import { resolveRef } from '../refs/records';
import { walkPage } from '../refs/walk';
import { isShown } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor, holdsSecret, isEntryField } from '../semantics/field-kinds';
import { CONTROL_ROLES, roleOf } from '../semantics/roles';
import { ANCHORS, anchorOf } from './anchors';
import { type Context, contextsFor } from './context';
import { duplicateQualifiers, inContext, qualifierOfUnique } from './disambiguate';
import { indexOfWords, isSameName, matchKey } from './matching';
import { isPlacedAs, placementOf } from './placement';
import { rowKeys } from './row-keys';
import type { Anchor, Qualifier, RecordedTarget } from './types';

interface ElementFacts {
  meaning: RecordedTarget;
  rowKeys: Qualifier[];
  type: string | null;
  secret: boolean;
}

// `changed` lists what differs from the recording, and `by` what it was found by.
type Relocation =
  { match: Identified; changed: string[]; by: string[] } | { problem: 'missing' | 'unsure'; candidates: Identified[] };

const ROLE_KINDS = [
  wordSet('button link menuitem tab generic'),
  wordSet('textbox searchbox combobox spinbutton listbox'),
  wordSet('checkbox switch'),
];
const NAMED_AFTER_RECORDS = wordSet('link option treeitem generic listitem row cell gridcell checkbox radio');
// A rewording that gains or loses one of these has changed what the control does, whatever its anchors say.
const INTENT_WORDS = [
  'delete remove discard destroy erase trash',
  'cancel abort',
  'reject decline deny',
  'not dont no never',
  'off out stop disable',
  'block ban revoke',
  'reset clear',
  'all',
  'pay buy purchase order checkout',
  'publish post share',
  'send submit transfer',
  'approve accept',
].map(wordSet);
const LISTED_CANDIDATES = 10;

// Its markup and position. They never pick an element; they only show that the page was redesigned.
function markupDigest(element: DomElement): string {
  const path: (string | number | null)[] = [element.getAttribute('id'), element.getAttribute('class')];
  for (let at: DomElement | null = element; at && at !== document.body; at = parentOf(at)) {
    path.push(at.localName, siblingsOf(at).indexOf(at));
  }
  return hashText(path.join(' '));
}

const keyOfName = (element: DomElement) => matchKey(describe(element).name);
const isPasswordField = (element: DomElement) => isPassword(fieldFor(element));

// The candidates for a recorded target: interactive elements and, for other roles, the innermost with that name.
function candidatesFor(meaning: RecordedTarget, known?: DomElement): DomElement[] {
  const walk = walkPage();
  const pool = new Set(known ? [known, ...walk.interactiveElements] : walk.interactiveElements);
  if (CONTROL_ROLES.has(meaning.role) && !meaning.hidden) return [...pool];
  const name = matchKey(meaning.name);
  const named = (element: DomElement) => roleOf(element) === meaning.role && keyOfName(element) === name;
  const fits = (element: DomElement) =>
    (meaning.testid !== undefined && testIdOf(element) === meaning.testid) ||
    (meaning.toldBy === 'id' && element.id === meaning.id) ||
    ((name || meaning.hidden) && named(element));
  const passive = queryDeep('body *, :host *')
    .filter((element) => isRendered(element) || meaning.hidden)
    .filter((element) => fits(element) && (meaning.hidden || isShown(element)));
  // A wrapper has the text of what it wraps, and is no duplicate of it.
  const nested = (one: DomElement, other: DomElement) =>
    one !== other && named(one) && named(other) && eitherContains(one, other);
  const kept = [...pool].filter(named).filter((element) => !known || !nested(element, known));
  const extra = innermost(passive.map((element) => ({ element }))).map(({ element }) => element);
  return [
    ...new Set([
      ...[...pool].filter((element) => !known || !nested(element, known)),
      ...extra.filter((element) => !kept.some((other) => nested(element, other))),
    ]),
  ];
}

function contextFinder(pool: DomElement[]): (element: DomElement) => Context {
  const contexts = new Map<DomElement, Context>();
  return (element: DomElement) => {
    if (!contexts.has(element)) {
      const [role, name] = [roleOf(element), keyOfName(element)];
      const duplicates = pool.filter((other) => describe(other).role === role && keyOfName(other) === name);
      for (const context of contextsFor(duplicates)) contexts.set(context.element, context);
    }
    return contexts.get(element)!;
  };
}

const isAnchor = (toldBy: Qualifier['toldBy']): toldBy is Anchor | 'id' =>
  toldBy === 'id' || ANCHORS.includes(toldBy as Anchor);
const anchorMatches = (meaning: RecordedTarget, element: DomElement, key: Anchor | 'id') =>
  meaning[key] !== undefined && anchorOf(element, key) === meaning[key];

function fitsQualifier(meaning: RecordedTarget, context: Context): boolean {
  if (!isAnchor(meaning.toldBy)) return inContext(meaning, context);
  return (
    anchorMatches(meaning, context.element, meaning.toldBy) || ('section' in meaning && inContext(meaning, context))
  );
}

// Its recorded target (`meaning`), and the other texts by which its row could be known.
function recordedTargetOf(element: DomElement): { meaning: RecordedTarget; rowKeys: Qualifier[] } {
  const meaning: RecordedTarget = { ...describe(element), ...placementOf(element) };
  if (isPasswordField(element)) meaning.password = true;
  if (!isShown(element)) meaning.hidden = true;
  const pool = candidatesFor(meaning, element);
  const name = keyOfName(element);
  for (const key of ANCHORS) {
    // An anchor that a control with another name shares could later match that one.
    const value = anchorOf(element, key);
    if (value && !pool.some((other) => anchorOf(other, key) === value && keyOfName(other) !== name))
      meaning[key] = value;
  }
  const contexts = contextsFor(
    pool.filter(
      (other) => describe(other).role === meaning.role && keyOfName(other) === name && isPlacedAs(meaning, other),
    ),
  );
  const own = contexts.find((context) => context.element === element)!;
  const withId = (qualifier: Qualifier): Qualifier =>
    qualifier.toldBy === 'id' ? { id: anchorOf(element, 'id'), ...qualifier } : qualifier;
  const isUniqueMatch = (qualifier: Qualifier) =>
    contexts.every((context) => fitsQualifier({ ...meaning, ...qualifier }, context) === (context === own));
  let qualifier =
    contexts.length === 1
      ? qualifierOfUnique(own)
      : [...duplicateQualifiers(own, contexts)].map(withId).find(isUniqueMatch);
  if (contexts.length === 1 && !name && !qualifier!.row?.length && !ANCHORS.some((key) => key in meaning)) {
    qualifier = own.stable.length
      ? { row: own.stable.slice(0, 1) }
      : anchorOf(element, 'id')
        ? withId({ toldBy: 'id' })
        : qualifier;
  }
  const whole: RecordedTarget = { ...meaning, ...(qualifier ?? { toldBy: 'nothing' }), markup: markupDigest(element) };
  if (!whole.row?.length) delete whole.row;
  return { meaning: whole, rowKeys: whole.row ? rowKeys(own, contexts) : [] };
}

export function factsOf(id: ElementId): ElementFacts {
  const element = resolveRef(id);
  const field = fieldFor(element);
  return { ...recordedTargetOf(element), type: field.getAttribute('type'), secret: holdsSecret(field) };
}

function changesIntent(meaning: RecordedTarget, element: DomElement): boolean {
  if (isEntryField(element)) return false;
  const [was, now] = [meaning.name, describe(element).name].map(
    (name) =>
      name
        .toLowerCase()
        .replace(/['’]/g, '')
        .match(/[\p{L}\p{N}]+/gu) ?? ([] as string[]),
  );
  const negates = (one: string[], other: string[]) =>
    one.some((word) => !other.includes(word) && other.includes(/^(?:un|dis|de)(.+)/.exec(word)?.[1] ?? ''));
  const numbers = (list: string[]) => list.filter((word) => /\d/.test(word)).join();
  return (
    (was.length > 0 &&
      INTENT_WORDS.some((group) => was.some((word) => group.has(word)) !== now.some((word) => group.has(word)))) ||
    negates(was, now) ||
    negates(now, was) ||
    (numbers(was) !== numbers(now) && !anchorMatches(meaning, element, 'href'))
  );
}

// With `nameHolds`, and nothing that has the very name: what a search for those words has found.
function searchHits({ role, name, nameHolds }: RecordedTarget, pool: DomElement[]): DomElement[] {
  if (nameHolds === undefined) return [];
  const alike = pool.filter((element) => describe(element).role === role);
  if (alike.some((element) => isSameName(describe(element).name, name))) return [];
  const exact = alike.filter((element) => isSameName(describe(element).name, nameHolds));
  const isHit = (at: number) => (role === 'option' ? at >= 0 : at === 0);
  // So it is where the recording searched for part of a word, which only an option may be found by.
  const mayBeCut = role === 'option' && name === nameHolds;
  return exact.length
    ? exact
    : alike.filter((element) => isHit(indexOfWords(describe(element).name, nameHolds, mayBeCut)));
}

export function findRecorded(given: RecordedTarget): Relocation {
  const pool = candidatesFor(given).filter((element) => isPlacedAs(given, element));
  const hits = searchHits(given, pool);
  if (hits.some((hit) => !isSameName(describe(hit).name, describe(hits[0]).name)))
    return { problem: 'unsure', candidates: identify(hits.slice(0, LISTED_CANDIDATES)) };
  const meaning = hits.length ? { ...given, name: describe(hits[0]).name } : given;
  const contextOf = contextFinder(pool);
  const name = matchKey(meaning.name);
  const kind = ROLE_KINDS.find((roles) => roles.has(meaning.role)) ?? new Set([meaning.role]);
  const related = pool.filter(
    (element) => kind.has(describe(element).role) && isPasswordField(element) === !!meaning.password,
  );
  const matchingAnchors = (element: DomElement) => ANCHORS.filter((key) => anchorMatches(meaning, element, key));
  const contradicted = (element: DomElement) =>
    ANCHORS.some((key) => key in meaning && ![meaning[key], undefined].includes(anchorOf(element, key)));
  const mayBeAnotherRecord = (element: DomElement) =>
    NAMED_AFTER_RECORDS.has(meaning.role) &&
    (contradicted(element)
      ? describe(element).name !== meaning.name
      : !isSameName(describe(element).name, meaning.name));
  const isSame = (element: DomElement) =>
    describe(element).role === meaning.role &&
    keyOfName(element) === name &&
    !mayBeAnotherRecord(element) &&
    (name !== '' || matchingAnchors(element).length > 0 || !ANCHORS.some((key) => key in meaning));
  const possible = related.filter((element) => isSame(element) || matchingAnchors(element).length);
  const placed = possible.filter((element) => fitsQualifier(meaning, contextOf(element)));
  const same = placed.filter(isSame);
  const renamed = placed.filter((element) => !isSame(element));
  const give = (problem: 'missing' | 'unsure', elements: DomElement[]) => ({
    problem,
    candidates: identify(elements.slice(0, LISTED_CANDIDATES)),
  });

  let found = same.length
    ? same
    : renamed.filter((element) => !contradicted(element) && !changesIntent(meaning, element));
  if (!found.length) return give('missing', possible.length ? possible : rankBySimilarity(meaning, related));
  if (meaning.toldBy === 'nothing') return give('unsure', placed);
  // Anchors in a list may only number its rows, so they settle nothing between rows that read alike.
  if (same.length > 1 && !meaning.row)
    found = same.filter((element) => matchingAnchors(element).length && !contradicted(element));
  const [element] = found;
  const isAmbiguous = same.length
    ? found.length === 1 && !matchingAnchors(element).length && renamed.length
    : renamed.length > 1;
  if (found.length !== 1 || isAmbiguous) return give('unsure', placed);
  const changed = [
    describe(element).role !== meaning.role && 'role',
    keyOfName(element) !== name && 'name',
    ...ANCHORS.filter((key) => key in meaning && !anchorMatches(meaning, element, key)),
    'markup' in meaning && markupDigest(element) !== meaning.markup && 'markup',
  ].filter((part) => typeof part === 'string');
  const by = [
    keyOfName(element) === name && name && 'name',
    ...['row', 'section'].filter((key) => key in meaning && inContext(meaning, contextOf(element))),
    ...matchingAnchors(element),
  ];
  return { match: identify([element])[0], changed, by: by.filter((part): part is string => !!part) };
}

function rankBySimilarity(meaning: RecordedTarget, elements: DomElement[]): DomElement[] {
  const wanted = new Set(foldCase(meaning.name).split(' '));
  const score = (element: DomElement) =>
    2 *
      foldCase(describe(element).name)
        .split(' ')
        .filter((word) => wanted.has(word)).length +
    (describe(element).role === meaning.role ? 1 : 0);
  return elements
    .map((element) => [score(element), element] as const)
    .filter(([points]) => points)
    .sort((a, b) => b[0] - a[0])
    .map(([, element]) => element);
}
