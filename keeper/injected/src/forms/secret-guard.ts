// Keeping a vault's password unreadable while a page holds it. Redaction covers only text, and only the whole password.

import type { DomElement, ElementId } from '../base/types';
import { queryDeep, secretFields } from '../dom/tree';
import { fieldOf } from '../refs/records';
import { isShown } from '../semantics/custom-controls';

const MAX_REMASKS = 1000; // A page that undoes each one at once would never get to run again.
const WATCHED = { subtree: true, childList: true, attributeFilter: ['type', 'class', 'style', 'hidden'] };

const passwords = new Set<string>();
const unrelated = new WeakSet<DomElement>(); // Shown beside the password field, like a user name that may equal it.
let observer: MutationObserver | undefined;
let remasks = 0;

// In any field but its own, only as the whole text: a short password is part of many a word.
const holdsPassword = (field: DomElement) =>
  secretFields.has(field)
    ? [...passwords].some((password) => field.value?.includes(password))
    : !unrelated.has(field) && passwords.has(field.value ?? '');

// A "show password" button changes the field's type, or shows another field. A screenshot would then have the
// password, and once the form is sent so would Chromium's session file, which leaves out only password fields.
function maskAgain(): void {
  const fields = queryDeep('input').filter(holdsPassword);
  for (const field of fields) {
    secretFields.add(field);
    if (field.type === 'text' && remasks++ < MAX_REMASKS) field.setAttribute('type', 'password');
  }
  if (fields.length) return;
  passwords.clear();
  observer?.disconnect();
}

// Any edit but one at the end takes the whole text, or the altered password could be read from the form's request.
function editWhole(event: Event): void {
  const field = event.composedPath()[0] as DomElement & HTMLInputElement;
  if (field.localName !== 'input' || !holdsPassword(field)) return;
  if (!(event as InputEvent).inputType?.startsWith('insert') || field.selectionStart !== field.value.length) {
    field.select();
  }
}

export function guardPassword(id: ElementId): void {
  const field = fieldOf(id);
  if (!field.value) return;
  passwords.add(field.value);
  for (const other of queryDeep('input')) if (other.type !== 'password' && isShown(other)) unrelated.add(other);
  observer ??= new MutationObserver(maskAgain);
  observer.observe(document, WATCHED);
  observer.observe(field.getRootNode(), WATCHED);
  addEventListener('beforeinput', editWhole, true);
}
