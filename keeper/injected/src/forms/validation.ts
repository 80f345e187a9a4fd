// Noticing that the browser's own validation stopped a form.

import type { DomElement, RoleAndName } from '../base/types';
import { focusedElement } from '../dom/tree';
import { describe } from '../semantics/describe';

const invalid = new Set<EventTarget | null>();
const note = (event: Event) => void invalid.add(event.target);

export function watchValidation(): void {
  invalid.clear();
  addEventListener('invalid', note, true);
}

// The browser focuses the field that stops a submit. A script's own `checkValidity` does not.
export function takeInvalidField(): RoleAndName | null {
  const field: DomElement | null = focusedElement();
  const isBlocking = invalid.has(field);
  invalid.clear();
  return field && isBlocking ? describe(field) : null;
}
