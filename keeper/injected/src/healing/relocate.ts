// Writing down what an element means, and finding it again in another version of the page.

import { digest, folded, words } from '../base/strings';
import { contains, innermost, isPassword, parentOf, select, siblingsOf, testIdOf } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { identify } from '../refs/locate';
import { trusted } from '../refs/records';
import { Walk } from '../refs/walk';
import { isShown } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { fieldFor, isEntryField } from '../semantics/field-kinds';
import { CONTROL_ROLES, roleOf } from '../semantics/roles';
import { ANCHORS, anchorOf } from './anchors';
import { contextsFor, placeOfWords, spelled } from './context';
import { inContext, loneSetting, twinSettings } from './disambiguate';
import { rowKeys } from './row-keys';

const ROLE_KINDS = [words('button link menuitem tab generic'), words('textbox searchbox combobox spinbutton listbox'), words('checkbox switch')];
// A rewording that gains or loses one of these has changed what the control does, whatever its anchors say.
const TURNING_WORDS = [
  'delete remove discard destroy erase trash', 'cancel abort', 'reject decline deny', 'not dont no never',
  'off out stop disable', 'block ban revoke', 'reset clear', 'all', 'pay buy purchase order checkout',
  'publish post share', 'send submit transfer', 'approve accept',
].map(words);
const LISTED_CANDIDATES = 10;

// Its markup and position. They never pick an element; they only show that the page was redesigned.
function markupDigest(element) {
  const path = [element.getAttribute('id'), element.getAttribute('class')];
  for (let at = element; at && at !== document.body; at = parentOf(at)) {
    path.push(at.localName, siblingsOf(at).indexOf(at));
  }
  return digest(path.join(' '));
}

const keyOfName = (element) => spelled(describe(element).name);
const holdsPassword = (element) => isPassword(fieldFor(element));

// All that a meaning could stand for: what can be acted on and, for other roles, the innermost with that name.
function poolFor(meaning, known) {
  const walk = new Walk();
  walk.run(document.body ?? document.documentElement);
  const pool = new Set(known ? [known, ...walk.acting] : walk.acting);
  if (CONTROL_ROLES.has(meaning.role) && !meaning.hidden) return [...pool];
  const name = spelled(meaning.name);
  const named = (element) => roleOf(element) === meaning.role && keyOfName(element) === name;
  const fits = (element) => (meaning.testid !== undefined && testIdOf(element) === meaning.testid) ||
    (meaning.toldBy === 'id' && element.id === meaning.id) || ((name || meaning.hidden) && named(element));
  const passive = select('body *, :host *').filter((element) => isRendered(element) || meaning.hidden)
    .filter((element) => fits(element) && (meaning.hidden || isShown(element)));
  // A wrapper has the text of what it wraps, and is no twin of it.
  const nested = (one, other) => one !== other && named(one) && named(other) && (contains(one, other) || contains(other, one));
  const kept = [...pool].filter(named).filter((element) => !known || !nested(element, known));
  const extra = innermost(passive.map((element) => ({ element }))).map(({ element }) => element);
  return [...new Set([
    ...[...pool].filter((element) => !known || !nested(element, known)),
    ...extra.filter((element) => !kept.some((other) => nested(element, other))),
  ])];
}

function contextFinder(pool) {
  const contexts = new Map();
  return (element) => {
    if (!contexts.has(element)) {
      const [role, name] = [roleOf(element), keyOfName(element)];
      const twins = pool.filter((other) => describe(other).role === role && keyOfName(other) === name);
      for (const context of contextsFor(twins)) contexts.set(context.element, context);
    }
    return contexts.get(element);
  };
}

const isToldByAnchor = ({ toldBy }) => toldBy === 'id' || ANCHORS.includes(toldBy);
const agrees = (meaning, element, key) => meaning[key] !== undefined && anchorOf(element, key) === meaning[key];

function fitsSetting(meaning, context) {
  if (!isToldByAnchor(meaning)) return inContext(meaning, context);
  return agrees(meaning, context.element, meaning.toldBy) || ('section' in meaning && inContext(meaning, context));
}

// Its meaning, and the other texts by which its row could be known.
function meaningOf(element) {
  const meaning = { ...describe(element) };
  if (holdsPassword(element)) meaning.password = true;
  if (!isShown(element)) meaning.hidden = true;
  const pool = poolFor(meaning, element);
  const name = keyOfName(element);
  for (const key of ANCHORS) {
    // An anchor that a control with another name shares could later vouch for that one.
    const value = anchorOf(element, key);
    if (value && !pool.some((other) => anchorOf(other, key) === value && keyOfName(other) !== name)) meaning[key] = value;
  }
  const contexts = contextsFor(pool.filter((other) => describe(other).role === meaning.role && keyOfName(other) === name));
  const own = contexts.find((context) => context.element === element);
  const withId = (setting) => (setting.toldBy === 'id' ? { id: anchorOf(element, 'id'), ...setting } : setting);
  const singlesOut = (setting) => contexts.every((context) => fitsSetting({ ...meaning, ...setting }, context) === (context === own));
  let setting = contexts.length === 1 ? loneSetting(own) : [...twinSettings(own, contexts)].map(withId).find(singlesOut);
  if (contexts.length === 1 && !name && !setting.row?.length && !ANCHORS.some((key) => key in meaning)) {
    setting = own.firm.length ? { row: own.firm.slice(0, 1) } : anchorOf(element, 'id') ? withId({ toldBy: 'id' }) : setting;
  }
  const whole = { ...meaning, ...(setting ?? { toldBy: 'nothing' }), markup: markupDigest(element) };
  if (!whole.row?.length) delete whole.row;
  return { meaning: whole, rowKeys: whole.row ? rowKeys(own, contexts) : [] };
}

export function factsOf(id) {
  const element = trusted(id);
  const field = fieldFor(element);
  const secret = isPassword(field) || /password|one-time-code|cc-number|cc-csc/.test(field.getAttribute('autocomplete') ?? '');
  return { ...meaningOf(element), type: field.getAttribute('type'), secret };
}

function turnsAround(meaning, element) {
  if (isEntryField(element)) return false;
  const [was, now] = [meaning.name, describe(element).name].map((name) => name.toLowerCase().replace(/['’]/g, '').match(/[\p{L}\p{N}]+/gu) ?? []);
  const negates = (one, other) => one.some((word) => !other.includes(word) && other.includes(/^(?:un|dis|de)(.+)/.exec(word)?.[1]));
  const numbers = (list) => list.filter((word) => /\d/.test(word)).join();
  return (was.length > 0 && TURNING_WORDS.some((group) => was.some((word) => group.has(word)) !== now.some((word) => group.has(word)))) ||
    negates(was, now) || negates(now, was) || (numbers(was) !== numbers(now) && !agrees(meaning, element, 'href'));
}

// With `nameHolds`, and nothing that has the very name: what a search for those words has found.
function searchHits({ role, name, nameHolds }, pool) {
  const alike = nameHolds === undefined ? [] : pool.filter((element) => describe(element).role === role);
  if (alike.some((element) => keyOfName(element) === spelled(name))) return [];
  const exact = alike.filter((element) => keyOfName(element) === spelled(nameHolds));
  const isHit = (at) => (role === 'option' ? at >= 0 : at === 0);
  const mayBeCut = name === nameHolds; // So it is where the recording searched for part of a word.
  return exact.length ? exact : alike.filter((element) => isHit(placeOfWords(describe(element).name, nameHolds, mayBeCut)));
}

// {match, changed, by}, or {problem: 'missing' | 'unsure', candidates}.
export function recall(given) {
  const pool = poolFor(given);
  const hits = searchHits(given, pool);
  if (new Set(hits.map(keyOfName)).size > 1) return { problem: 'unsure', candidates: identify(hits.slice(0, LISTED_CANDIDATES)) };
  const meaning = hits.length ? { ...given, name: describe(hits[0]).name } : given;
  const contextOf = contextFinder(pool);
  const name = spelled(meaning.name);
  const kind = ROLE_KINDS.find((roles) => roles.has(meaning.role)) ?? new Set([meaning.role]);
  const related = pool.filter((element) => kind.has(describe(element).role) && holdsPassword(element) === !!meaning.password);
  const vouching = (element) => ANCHORS.filter((key) => agrees(meaning, element, key));
  const contradicted = (element) => ANCHORS.some((key) => key in meaning && ![meaning[key], undefined].includes(anchorOf(element, key)));
  const isSame = (element) => describe(element).role === meaning.role && keyOfName(element) === name &&
    (name !== '' || vouching(element).length > 0 || !ANCHORS.some((key) => key in meaning));
  const possible = related.filter((element) => isSame(element) || vouching(element).length);
  const placed = possible.filter((element) => fitsSetting(meaning, contextOf(element)));
  const same = placed.filter(isSame);
  const renamed = placed.filter((element) => !isSame(element));
  const give = (problem, elements) => ({ problem, candidates: identify(elements.slice(0, LISTED_CANDIDATES)) });

  let found = same.length ? same : renamed.filter((element) => !contradicted(element) && !turnsAround(meaning, element));
  if (!found.length) return give('missing', possible.length ? possible : nearest(meaning, related));
  if (meaning.toldBy === 'nothing') return give('unsure', placed);
  // Anchors in a list may only number its rows, so they settle nothing between rows that read alike.
  if (same.length > 1 && !meaning.row) found = same.filter((element) => vouching(element).length && !contradicted(element));
  const [element] = found;
  const rivalled = same.length ? found.length === 1 && !vouching(element).length && renamed.length : renamed.length > 1;
  if (found.length !== 1 || rivalled) return give('unsure', placed);
  const changed = [
    describe(element).role !== meaning.role && 'role',
    keyOfName(element) !== name && 'name',
    ...ANCHORS.filter((key) => key in meaning && !agrees(meaning, element, key)),
    'markup' in meaning && markupDigest(element) !== meaning.markup && 'markup',
  ].filter(Boolean);
  const by = [keyOfName(element) === name && name && 'name', ...['row', 'section'].filter((key) => key in meaning && inContext(meaning, contextOf(element))), ...vouching(element)];
  return { match: identify([element])[0], changed, by: by.filter(Boolean) };
}

function nearest(meaning, elements) {
  const wanted = new Set(folded(meaning.name).split(' '));
  const score = (element) =>
    2 * folded(describe(element).name).split(' ').filter((word) => wanted.has(word)).length + (describe(element).role === meaning.role);
  return elements.map((element) => [score(element), element]).filter(([points]) => points).sort((a, b) => b[0] - a[0]).map(([, element]) => element);
}
