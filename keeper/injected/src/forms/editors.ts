// Reading an editor's own text. It draws only what is in view, but it gives all that is selected to a `copy` event.

import { newPass } from '../base/cache';
import { engine } from '../base/engine';
import { tidy } from '../base/strings';
import { focusedElement, queryAll, styleOf } from '../dom/tree';
import { editorSurface, isTerminal } from '../semantics/custom-controls';
import { segmentsOf } from '../semantics/field-kinds';
import { drawnText, isDecoration, isMonospace, keepsSpaces, valueOf } from '../semantics/text';

const KEY_CODES = { End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, a: 65 };

// Editors choose their shortcuts by what the browser claims to be.
export const claimsMac = () => /Mac/.test(navigator.platform);

// 'terminal', 'code', 'rich', or null for a plain field.
export function editorKind(field) {
  if (editorSurface(field)) return isTerminal(field) ? 'terminal' : 'code';
  if (field.editContext) return 'code';
  if (!field.isContentEditable) return null;
  return keepsSpaces(styleOf(field)) && isMonospace(styleOf(field)) ? 'code' : 'rich';
}

// Whether the editor took the key. These events are not trusted, so the browser itself does nothing with them.
function offerKey(input, key, modifiers = {}) {
  const init = { key, code: key === 'a' ? 'KeyA' : key, keyCode: KEY_CODES[key], which: KEY_CODES[key], bubbles: true, cancelable: true, composed: true, ...modifiers };
  const taken = !input.dispatchEvent(new KeyboardEvent('keydown', init));
  input.dispatchEvent(new KeyboardEvent('keyup', init));
  return taken;
}

// The event has a clipboard of its own: the profile's is not touched.
function offerCopy(input) {
  const event = new ClipboardEvent('copy', { clipboardData: new DataTransfer(), bubbles: true, cancelable: true, composed: true });
  input.dispatchEvent(event);
  // An older way is to select the text in the hidden input, for the browser to copy.
  const selected = event.defaultPrevented || input.localName !== 'textarea' ? '' : input.value.slice(input.selectionStart, input.selectionEnd);
  return (event.clipboardData?.getData('text/plain') || selected).replaceAll('\r\n', '\n');
}

// Selects from the caret to each end in turn, which leaves the caret where it was.
function copiedText(input) {
  if (engine.lacksClipboardEvents) return null;
  const command = claimsMac() ? { metaKey: true } : { ctrlKey: true };
  const copy = () => offerCopy(input);
  const extend = (key, macKey) => offerKey(input, claimsMac() ? macKey : key, { ...command, shiftKey: true });
  const unselected = copy(); // With nothing selected, most editors copy the caret's line.
  if (!extend('Home', 'ArrowUp')) return null;
  const before = copy();
  extend('End', 'ArrowDown');
  const after = copy();
  if (before !== unselected && after !== unselected) {
    offerKey(input, 'ArrowLeft');
    return before + after;
  }
  offerKey(input, 'a', command);
  const whole = copy();
  offerKey(input, before === whole ? 'ArrowRight' : 'ArrowLeft');
  return whole;
}

// Lines out of view are replaced by an empty gap, and folded ones by something that cannot be edited.
const drawsAllLines = (field) => field.isContentEditable && !queryAll(field, '*').some((part) =>
  (part.getAttribute('contenteditable') === 'false' ? !isDecoration(part) : !part.firstChild && !/^(br|img)$/.test(part.localName) && (part.style?.height || part.style?.width)));

// `whole` is false where the value is only what the editor has drawn.
export function readText(field) {
  const drawn = segmentsOf(field).length ? tidy(field.innerText.replace(/\p{Cf}/gu, '')) : isTerminal(field) ? drawnText(editorSurface(field)) : valueOf(field);
  const kind = editorKind(field);
  if (kind !== 'code' || drawsAllLines(field)) return { value: drawn, whole: kind !== 'terminal' };
  const focused = focusedElement();
  field.focus({ preventScroll: true });
  const copied = copiedText(field);
  if (focused === document.body) field.blur();
  else focused?.focus({ preventScroll: true });
  newPass();
  if (copied === '\n') return { value: '', whole: true }; // The one line of an empty editor.
  if (copied || (copied === '' && !drawn.trim())) return { value: copied, whole: true };
  // Its input may mirror its text.
  const mirror = field.editContext?.text ?? field.value;
  return { value: drawn || mirror || '', whole: drawn === mirror };
}
