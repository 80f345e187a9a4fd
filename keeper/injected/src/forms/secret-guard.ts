// Keeping a vault's password unreadable while a page holds it. Redaction covers only text, and only the whole password.

import type { DomElement, ElementId } from '../base/types';
import { queryDeep, secretFields } from '../dom/tree';
import { fieldOf } from '../refs/records';

export const TEXT_SECURITY = '-webkit-text-security';
const MIN_CHARS = 4; // A shorter password is in other fields by chance.
const WATCHED = { subtree: true, childList: true, attributeFilter: ['type', 'class', 'style', 'hidden'] };

export const maskedByUs = new WeakSet<DomElement>();
const passwords = new Map<DomElement, string>(); // By the field that was given each.
let observer: MutationObserver | undefined;

const holdsPassword = (field: DomElement) =>
  [...passwords].some(([given, text]) => (given === field || text.length >= MIN_CHARS) && field.value?.includes(text));

// A "show password" button changes the field's type, or shows another field. Both would be legible in a screenshot.
function maskAgain(): void {
  const fields = queryDeep('input').filter(holdsPassword);
  for (const field of fields) {
    secretFields.add(field);
    if (field.type === 'password' || field.type === 'hidden' || field.style.getPropertyValue(TEXT_SECURITY)) continue;
    field.style.setProperty(TEXT_SECURITY, 'disc', 'important');
    maskedByUs.add(field);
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
  passwords.set(field, field.value);
  observer ??= new MutationObserver(maskAgain);
  observer.observe(document, WATCHED);
  observer.observe(field.getRootNode(), WATCHED);
  addEventListener('beforeinput', editWhole, true);
  maskAgain();
}
