// Putting a vault's secret into a field. The browser's own keyboard sends to whichever frame has the focus by then,
// so the checks and the edit are made here, in one task, where the page cannot come between them.

import { ActionError } from '../base/action-error';
import type { DomElement, ElementId } from '../base/types';
import { focusedElement, queryAll, secretFields, wrappersOf } from '../dom/tree';
import { identify } from '../refs/locate';
import { fieldOf, resolveRef } from '../refs/records';
import { isShown } from '../semantics/custom-controls';
import { fieldFor, kindOf } from '../semantics/field-kinds';

export interface SecretRule {
  origins: string[];
  field: 'username' | 'password' | 'code';
}

const CODE_BOX_WIDTH = 90;
const MIN_CODE_BOXES = 4;

const isMasked = (field: DomElement) =>
  field.type === 'password' ||
  /^(disc|circle|square)$/.test(getComputedStyle(field).getPropertyValue('-webkit-text-security'));

function requireAllowed(field: DomElement, rule: SecretRule): void {
  // Unlike `location.origin`, this is "null" in a sandboxed document.
  const origin = self.origin ?? location.origin;
  if (!rule.origins.includes(origin)) throw new ActionError('secretRefused', { why: 'origin', origin });
  if (field.localName !== 'input' || kindOf(field) !== 'text') throw new ActionError('secretRefused', { why: 'kind' });
  if (rule.field === 'password' && !isMasked(field)) throw new ActionError('secretRefused', { why: 'unmasked' });
}

export const checkSecretField = (id: ElementId, rule: SecretRule) => requireAllowed(fieldFor(resolveRef(id)), rule);

// The row of one-character boxes that starts at this field, or nothing.
export function codeBoxes(id: ElementId) {
  const field = fieldOf(id);
  const isBox = (box: DomElement) =>
    kindOf(box) === 'text' &&
    isShown(box) &&
    (box.getAttribute('maxlength') === '1' || box.getBoundingClientRect().width <= CODE_BOX_WIDTH);
  const rows = [...wrappersOf(field), ...(field.form ? [field.form as DomElement] : [])].map((wrapper) =>
    queryAll(wrapper, 'input').filter(isBox),
  );
  // Boxes may come in groups, as in 123-456.
  const row = rows.find((boxes) => boxes.length >= MIN_CODE_BOXES) ?? [];
  return identify(row[0] === field ? row : []);
}

// Synthetic, since a real key could reach another frame. False if the page cancelled it.
function sendKey(field: DomElement, type: string, key: string): boolean {
  const keyCode = (type === 'keypress' ? key : key.toUpperCase()).charCodeAt(0);
  const code = /^\d$/.test(key) ? `Digit${key}` : /^[a-z]$/i.test(key) ? `Key${key.toUpperCase()}` : '';
  const init = { key, code, keyCode, which: keyCode, bubbles: true, cancelable: true, composed: true };
  return field.dispatchEvent(new KeyboardEvent(type, init));
}

type Insert = (field: DomElement, text: string, check: () => void) => void;

// It edits this document's own selection, and the page gets a trusted `input` event.
const insertByCommand: Insert = (field, text, check) => {
  const init = { inputType: 'insertText', data: text, bubbles: true, cancelable: true, composed: true };
  if (!field.dispatchEvent(new InputEvent('beforeinput', init))) return;
  check();
  document.execCommand('insertText', false, text);
};

// In place of the selection. With `asKey`, the text is one character.
export const secretInserter = (insert: Insert) => (id: ElementId, text: string, rule: SecretRule, asKey: boolean) => {
  const field = fieldOf(id);
  const check = () => {
    requireAllowed(field, rule);
    if (focusedElement() !== field) throw new ActionError('secretRefused', { why: 'focus' });
  };
  check();
  if (rule.field !== 'username') secretFields.add(field);
  if (!asKey || (sendKey(field, 'keydown', text) && sendKey(field, 'keypress', text))) {
    check();
    insert(field, text, check);
  }
  if (asKey) sendKey(field, 'keyup', text);
};

export const insertSecret = secretInserter(insertByCommand);
