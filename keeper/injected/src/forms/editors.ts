// Reading an editor's own text. It draws only what is in view, but it gives all that is selected to a `copy` event.

import { clearCaches } from '../base/cache';
import { engine } from '../base/engine';
import { normalizeWhiteSpace } from '../base/strings';
import type { DomElement } from '../base/types';
import { focusedElement, queryAll, styleOf } from '../dom/tree';
import { editorSurface, isTerminal } from '../semantics/custom-controls';
import { segmentsOf } from '../semantics/field-kinds';
import { editorText, isDecoration, isMonospace, keepsSpaces, valueText } from '../semantics/text';

export type EditorKind = 'terminal' | 'code' | 'rich';

const KEY_CODES: Record<string, number> = {
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  a: 65,
};

// Editors choose their shortcuts by what the browser claims to be.
export const isMacPlatform = () => /Mac/.test(navigator.platform);

// Null for a plain field.
export function editorKind(field: DomElement): EditorKind | null {
  if (editorSurface(field)) return isTerminal(field) ? 'terminal' : 'code';
  if (field.editContext) return 'code';
  if (!field.isContentEditable) return null;
  return keepsSpaces(styleOf(field)) && isMonospace(styleOf(field)) ? 'code' : 'rich';
}

// Whether the editor took the key. These events are not trusted, so the browser itself does nothing with them.
function dispatchEditorKey(input: DomElement, key: string, modifiers: EventModifierInit = {}): boolean {
  const init = {
    key,
    code: key === 'a' ? 'KeyA' : key,
    keyCode: KEY_CODES[key],
    which: KEY_CODES[key],
    bubbles: true,
    cancelable: true,
    composed: true,
    ...modifiers,
  };
  const taken = !input.dispatchEvent(new KeyboardEvent('keydown', init));
  input.dispatchEvent(new KeyboardEvent('keyup', init));
  return taken;
}

// The event has a clipboard of its own: the profile's is not touched.
function dispatchCopy(input: DomElement): string {
  const event = new ClipboardEvent('copy', {
    clipboardData: new DataTransfer(),
    bubbles: true,
    cancelable: true,
    composed: true,
  });
  input.dispatchEvent(event);
  // An older way is to select the text in the hidden input, for the browser to copy.
  const selected =
    event.defaultPrevented || input.localName !== 'textarea'
      ? ''
      : input.value!.slice(input.selectionStart!, input.selectionEnd!);
  return (event.clipboardData?.getData('text/plain') || selected).replaceAll('\r\n', '\n');
}

// Selects from the caret to each end in turn, which leaves the caret where it was.
function copiedText(input: DomElement): string | null {
  if (engine.lacksClipboardEvents) return null;
  const command = isMacPlatform() ? { metaKey: true } : { ctrlKey: true };
  const copy = () => dispatchCopy(input);
  const extend = (key: string, macKey: string) =>
    dispatchEditorKey(input, isMacPlatform() ? macKey : key, { ...command, shiftKey: true });
  const unselected = copy(); // With nothing selected, most editors copy the caret's line.
  if (!extend('Home', 'ArrowUp')) return null;
  const before = copy();
  extend('End', 'ArrowDown');
  const after = copy();
  if (before !== unselected && after !== unselected) {
    dispatchEditorKey(input, 'ArrowLeft');
    return before + after;
  }
  dispatchEditorKey(input, 'a', command);
  const whole = copy();
  dispatchEditorKey(input, before === whole ? 'ArrowRight' : 'ArrowLeft');
  return whole;
}

// Lines out of view are replaced by an empty gap, and folded ones by something that cannot be edited.
const drawsAllLines = (field: DomElement) =>
  field.isContentEditable &&
  !queryAll(field, '*').some((part) =>
    part.getAttribute('contenteditable') === 'false'
      ? !isDecoration(part)
      : !part.firstChild && !/^(br|img)$/.test(part.localName) && (part.style?.height || part.style?.width),
  );

// `whole` is false where the value is only what the editor has drawn.
export function readText(field: DomElement): { value: string; whole: boolean } {
  const drawn = segmentsOf(field).length
    ? normalizeWhiteSpace(field.innerText.replace(/\p{Cf}/gu, ''))
    : isTerminal(field)
      ? editorText(editorSurface(field)!)
      : valueText(field);
  const kind = editorKind(field);
  if (kind !== 'code' || drawsAllLines(field)) return { value: drawn, whole: kind !== 'terminal' };
  const focused = focusedElement();
  field.focus({ preventScroll: true });
  const copied = copiedText(field);
  if (focused === document.body) field.blur();
  else focused?.focus({ preventScroll: true });
  clearCaches();
  if (copied === '\n') return { value: '', whole: true }; // The one line of an empty editor.
  if (copied || (copied === '' && !drawn.trim())) return { value: copied, whole: true };
  // Its input may mirror its text.
  const mirror = field.editContext?.text ?? field.value;
  return { value: drawn || mirror || '', whole: drawn === mirror };
}
