// Which field an element stands for, and what kind of input it takes.

import { wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, isPassword, queryAll, rootOf } from '../dom/tree';
import { customControlOf, editorSurface, isShown } from './custom-controls';
import { FIELD_TAGS, isControl, roleOf } from './roles';
import { checkedState } from './states';
import { inputOfEditor } from './text';

export type FieldKind = 'select' | 'toggle' | 'stepped' | 'file' | 'direct' | 'text' | 'segments' | 'other';

const SET_DIRECTLY = wordSet('date time datetime-local month week color range'); // Their pickers take no typing.
const NOT_TEXT = wordSet('button submit reset image file hidden');

const TEXT_FIELDS =
  'input:not([type=hidden]), textarea, select, [contenteditable=true], [contenteditable=""], [contenteditable=plaintext-only], [role=textbox]';

// A range input behind a drawn thumb is stepped too: its widget may report a value only when a key or a drag ends.
const isStepped = (element: DomElement) =>
  element.localName !== 'input'
    ? /^(slider|spinbutton)$/.test(roleOf(element))
    : element.type === 'range' && (element.hasAttribute('aria-valuetext') || !!customControlOf(element));

// A date or a time with a spin button for each part.
export function segmentsOf(element: DomElement): DomElement[] {
  if (roleOf(element) !== 'group' || element.textContent.length > 80) return [];
  const segments = queryAll(element, '[role=spinbutton]').filter(
    (part) => part.closest('[role=group], fieldset') === element,
  );
  return segments.length > 1 &&
    segments.every(isStepped) &&
    segments.some((part) => /^(12|59)$/.test(part.getAttribute('aria-valuemax') ?? ''))
    ? segments
    : [];
}

// A label or a wrapper stands for the one field that it holds, and any part of an editor for the editor.
export function fieldFor(element: DomElement): DomElement {
  if (
    FIELD_TAGS.has(element.localName) ||
    element.isContentEditable ||
    element.editContext ||
    checkedState(element) !== null
  )
    return element;
  if (isStepped(element) || editorSurface(element) || segmentsOf(element).length) return element;
  const inside = queryAll(rootOf(element) ?? element, `${TEXT_FIELDS}, [role=slider]`).filter(
    (field) => kindOf(field) !== 'other' || field.localName === 'input',
  );
  const shown = inside.filter(isShown);
  const editors = shown.filter(editorSurface);
  const only = [shown, editors, inside].find((fields) => fields.length === 1)?.[0];
  const surface = !isControl(element) && !inside.length && ancestor(element, inputOfEditor);
  return element.closest('label')?.control ?? only ?? (surface ? inputOfEditor(surface)! : element);
}

export function kindOf(field: DomElement): FieldKind {
  if (field.localName === 'select') return 'select';
  if (checkedState(field) !== null) return 'toggle';
  if (isStepped(field)) return 'stepped';
  if (field.localName === 'input') {
    return field.type === 'file'
      ? 'file'
      : NOT_TEXT.has(field.type!)
        ? 'other'
        : SET_DIRECTLY.has(field.type!)
          ? 'direct'
          : 'text';
  }
  if (segmentsOf(field).length) return 'segments';
  return field.localName === 'textarea' || field.isContentEditable || field.editContext || editorSurface(field)
    ? 'text'
    : 'other';
}

export const holdsSecret = (field: DomElement) =>
  isPassword(field) || /password|one-time-code|cc-number|cc-csc/.test(field.getAttribute('autocomplete') ?? '');

export const isEntryField = (element: DomElement) => /^(text|direct|select|file)$/.test(kindOf(element));
