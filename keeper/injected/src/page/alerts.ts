// A page's error and success messages, detected from roles, form state, class names and colours. Never from its words.

import { hashText, normalizeWhiteSpace, truncate, wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import {
  ancestor,
  contains,
  contentRoot,
  hasClassAmong,
  hidesValue,
  isPassword,
  matchesIfKnown,
  parentElementOf,
  parentOf,
  queryAll,
  queryDeep,
  styleOf,
} from '../dom/tree';
import { hasBox, isVisible } from '../dom/visibility';
import { isShown } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { kindOf } from '../semantics/field-kinds';
import { labelOf } from '../semantics/names';
import { CONTROL_ROLES, FIELD_TAGS, roleOf } from '../semantics/roles';
import { visibleText } from '../semantics/text';

type Severity = 'error' | 'success';
type Evidence = 'role' | 'class' | 'colour';

interface PageAlerts {
  alerts: { text: string; by: Evidence; tone: Severity | null }[];
  invalid: string[];
  modals: string[];
  passwordField: boolean;
  filled: string[];
}

const ERROR_CLASSES = wordSet('error errors err errornote errorlist danger invalid fail failed failure negative');
const SUCCESS_CLASSES = wordSet('success positive ok');
const ALERT = '[role=alert], [aria-live=assertive]';
const MAYBE_ERROR = ['err', 'danger', 'invalid', 'fail', 'negative'].map((part) => `[class*=${part} i]`).join();
const MESSAGE_CHARS = 400;
const LISTED_ALERTS = 50;
const COLOURED_TEXTS = 3000;

function severityOfColour(colour: string): Severity | null {
  const [red, green, blue, alpha = 1] = /^rgb/.test(colour) ? colour.match(/[\d.]+/g)!.map(Number) : [0, 0, 0];
  if (alpha === 0) return null;
  const lead = red - Math.max(green, blue);
  if (lead >= 12 && Math.abs(green - blue) <= lead / 2) return 'error';
  return green - Math.max(red, blue) >= 8 ? 'success' : null;
}

// The colour of all the page's text says nothing about one message.
function severityOfStyle(element: DomElement): Severity | null {
  const { color, backgroundColor } = styleOf(element);
  const isUsual = element === document.body || color === styleOf(document.body ?? element).color;
  return (
    (isUsual ? null : severityOfColour(color)) ?? (element === document.body ? null : severityOfColour(backgroundColor))
  );
}

function severityOf(element: DomElement): 'error' | 'success' | null {
  const parts = [element, ...queryAll(element, '*').slice(0, 10), parentOf(element)].filter((part) => !!part);
  const shown = parts.filter((part) => hasBox(part) && part !== document.body && !part.matches('a, button'));
  if (shown.some((part) => hasClassAmong(part, ERROR_CLASSES))) return 'error';
  if (shown.some((part) => hasClassAmong(part, SUCCESS_CLASSES))) return 'success';
  const tones = shown.filter((part) => part !== parentOf(element)).map(severityOfStyle);
  return (['error', 'success'] as const).find((tone) => tones.includes(tone)) ?? null;
}

// A red button is an offer, and a red cell is data.
const isControlOrData = (element: DomElement) =>
  !!ancestor(
    element,
    (at) =>
      CONTROL_ROLES.has(roleOf(at)) ||
      at.matches('pre, code') ||
      (roleOf(at) === 'row' && !at.querySelector('input[type=text], textarea')),
  );

function redTexts(): DomElement[] {
  const found = new Set<DomElement>();
  const walker = document.createTreeWalker(contentRoot(), NodeFilter.SHOW_TEXT);
  for (let seen = 0; seen < COLOURED_TEXTS && walker.nextNode(); ) {
    const [{ data }, parent] = [walker.currentNode as Text, parentElementOf(walker.currentNode)!];
    if (!/\p{L}/u.test(data)) continue;
    seen++;
    if (severityOfStyle(parent) === 'error') found.add(parent);
  }
  return [...found];
}

function findAlerts(withColours: boolean): { text: string; by: Evidence; tone: Severity | null }[] {
  const found: { element: DomElement; text: string; by: Evidence; tone: Severity | null }[] = [];
  const add = (element: DomElement, by: Evidence) => {
    if (found.length >= LISTED_ALERTS || !isVisible(element) || found.some((other) => contains(other.element, element)))
      return;
    const text = normalizeWhiteSpace(visibleText(element, MESSAGE_CHARS));
    // A class on a whole form or page says nothing of its text.
    const isMessage =
      by === 'role' ||
      (text.length <= MESSAGE_CHARS &&
        !element.querySelector(`input, select, textarea, ${ALERT}`) &&
        !isControlOrData(element));
    if (isMessage && /[\p{L}\p{N}]/u.test(text))
      found.push({ element, text: truncate(text, 200), by, tone: by === 'role' ? severityOf(element) : 'error' });
  };
  for (const element of queryDeep(ALERT)) add(element, 'role');
  for (const element of queryDeep(MAYBE_ERROR)) if (hasClassAmong(element, ERROR_CLASSES)) add(element, 'class');
  for (const element of withColours ? redTexts() : []) add(element, 'colour');
  return found.map(({ text, by, tone }) => ({ text, by, tone }));
}

export function pageAlerts(withColours: boolean): PageAlerts {
  const fields = queryDeep('input, select, textarea, [aria-invalid]').filter((field) => field.type !== 'hidden');
  const isInvalid = (field: DomElement) =>
    !/^(false)?$/.test(field.getAttribute('aria-invalid') ?? '') || matchesIfKnown(field, ':user-invalid');
  const holdsText = (field: DomElement) =>
    FIELD_TAGS.has(field.localName) && kindOf(field) === 'text' && !hidesValue(field) && field.value;
  return {
    alerts: findAlerts(withColours),
    invalid: fields
      .filter((field) => isInvalid(field) && isShown(field))
      .map((field) => describe(field).name || roleOf(field)),
    modals: queryDeep('dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]')
      .filter(isVisible)
      .map((element) => truncate(labelOf(element) || normalizeWhiteSpace(visibleText(element, 100)), 100)),
    passwordField: fields.some((field) => isPassword(field) && isVisible(field)),
    filled: fields.filter((field) => holdsText(field) && isVisible(field)).map((field) => hashText(field.value!)),
  };
}
