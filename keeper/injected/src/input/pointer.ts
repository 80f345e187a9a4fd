// Actionability: bringing an element under the pointer, and making sure that the press reaches it.

import { newPass } from '../base/cache';
import { Refusal } from '../base/refusal';
import { nextFrame } from '../base/scheduling';
import { ancestor, contains, elementAt, hasOwnDocument, parentOf, styleOf, unclobbered, unproxied, wrappersOf } from '../dom/tree';
import { isConcealed, placeOf, visiblePart } from '../dom/visibility';
import { acted, changeOf, records, trusted } from '../refs/records';
import { subjectChange } from '../refs/view-state';
import { isFallback } from '../semantics/custom-controls';
import { summaryOf } from '../semantics/describe';
import { labelOf, nativeName } from '../semantics/names';
import { isControl, roleOf } from '../semantics/roles';
import { isDisabled } from '../semantics/states';
import { liesOn, pointOn, reaches, surfacesOf } from './hit-target';
import { bringIntoView, scrollRestorer } from './scrolling';
import { written, writtenText } from './text-observer';

const GUARDED_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];
const WRITTEN_TEXTS = 500;

const isAnimated = (element) => document.getAnimations().some((animation) =>
  animation.playState === 'running' && animation.effect?.target && contains(animation.effect.target, element) &&
  Number.isFinite(animation.effect.getComputedTiming().endTime) &&
  animation.effect.getKeyframes().some((step) => Object.keys(step).some((name) => /transform|translate|left|top|right|bottom|margin|width|height/i.test(name))));

function usableSurfaces(id, enabled) {
  const element = trusted(id);
  const surfaces = surfacesOf(element);
  if (!surfaces.length) {
    throw new Refusal(element.localName === 'option' && element.closest('select') ? 'nativeOption' : isFallback(element) ? 'fallback' : 'hidden');
  }
  if (enabled && isDisabled(element)) throw new Refusal('disabled');
  return surfaces;
}

// Each alignment clears a different sticky bar. What is covered where it is, is scrolled back there.
export async function aim(id, { enabled, offset, steady }) {
  let cover = null;
  let restore = null;
  for (const block of [null, 'center', 'end', 'start']) {
    for (const surface of usableSurfaces(id, enabled)) {
      if (block) bringIntoView(surface, block, offset);
      let point = pointOn(surface, trusted(id), offset);
      if (!('cover' in point)) {
        const place = placeOf(surface);
        await nextFrame();
        if (steady || block) await nextFrame(); // A popover follows its anchor a frame late.
        newPass();
        usableSurfaces(id, enabled);
        if (place !== placeOf(surface) || isAnimated(surface)) throw new Refusal('moving');
        point = pointOn(surface, trusted(id), offset);
        if (!('cover' in point)) {
          records.get(id).aimed = { surface: new WeakRef(surface), place, ...point, offset, written: writtenAround(id) };
          return point;
        }
      }
      if (!block && point.cover) restore ??= scrollRestorer(surface);
      cover = block === 'center' || !cover ? point.cover ?? cover : cover;
    }
  }
  restore?.();
  if (cover && contains(cover, trusted(id)) && ancestor(trusted(id), (at) => at.inert)) throw new Refusal('disabled');
  throw cover ? new Refusal('covered', { by: summaryOf(cover) }) : new Refusal('hidden');
}

// Where to let go of something: in the visible part, which on a large canvas is far from the middle.
// Null if it must be scrolled to first. What is being dragged may cover it, so there is no hit test.
export function dropArea(id, offset, scroll) {
  const [surface] = usableSurfaces(id, false);
  if (scroll) bringIntoView(surface, 'center', offset);
  const whole = surface.getBoundingClientRect();
  const box = offset ? new DOMRect(whole.left + offset[0] - 0.5, whole.top + offset[1] - 0.5, 1, 1) : whole;
  const part = visiblePart(surface, box);
  if (!part && scroll) throw new Refusal('hidden');
  return part && (scroll || offset || part.height >= Math.min(whole.height / 2, 40)) ? { x: part.left, y: part.top, width: part.width, height: part.height } : null;
}

// Whether a drag left any trace: the element has moved or gone, or the page has something new.
export function dragTrace(id) {
  const { element, aimed } = records.get(id);
  const surface = aimed.surface.deref();
  const added = [...(written?.nodes ?? [])].some((node) => unclobbered(node).isConnected);
  writtenText();
  return added || !element.deref()?.isConnected || !surface || placeOf(surface) !== aimed.place;
}

const isAnnounced = (text) => [parentOf(text), ...wrappersOf(parentOf(text))].some((at) => isConcealed(at, styleOf(at)));

// The markup's own words for an element and its row, whether or not they are shown.
function writtenAround(id) {
  const record = records.get(id);
  const element = record.element.deref();
  const walker = document.createTreeWalker(unproxied((record.needs.length && record.row?.deref()) || element), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (texts.length < WRITTEN_TEXTS && walker.nextNode()) texts.push([walker.currentNode, walker.currentNode.data]);
  // The press itself may rewrite what only a screen reader is told.
  const shown = texts.filter(([node, data]) => data.trim() && !isAnnounced(node));
  const own = () => [roleOf(element), labelOf(element), nativeName(element), isControl(element) && element.textContent].join('\n');
  const before = own();
  return (pressed) => element.isConnected && own() === before && (pressed ? shown : texts).every(([node, data]) => node.isConnected && node.data === data);
}

// Our own pointer may bring out a row's buttons. That is no change of meaning, as long as nothing was rewritten.
function trustedUnderPointer(id, pressed = false) {
  const record = records.get(id);
  const change = changeOf(record);
  if (!change || change.gone || !record.aimed.written?.(pressed) || (record.subject && subjectChange(record.subject, record.element.deref()))) {
    return trusted(id);
  }
  record.hoveredName = change.name;
  return record.element.deref();
}

let guard = null;

// The page can change between our last look and the press, so the press itself is checked, and swallowed if it is wrong.
export function arm(id, mustHover) {
  disarm();
  const element = trustedUnderPointer(id);
  const { surface, place, x, y, offset } = records.get(id).aimed;
  const lands = () => (offset ? liesOn(elementAt(x, y), surface.deref()) : reaches(elementAt(x, y), element));
  if (!surface.deref() || place !== placeOf(surface.deref())) throw new Refusal('moving');
  if (!lands()) throw new Refusal('covered', { by: summaryOf(elementAt(x, y) ?? document.documentElement) });
  // In quirks mode a bare :hover matches only links.
  if (mustHover && !elementAt(x, y).matches(`${CSS.escape(elementAt(x, y).localName)}:hover`)) throw new Refusal('moving');
  const state = { pressed: false, clicked: false, refusal: null };
  const check = (event) => {
    if (!event.isTrusted) return;
    newPass();
    try {
      if (!state.pressed && !state.refusal) {
        trustedUnderPointer(id);
        if (isDisabled(element)) throw new Refusal('disabled');
        if (!lands()) throw new Refusal('moving');
        state.pressed = true;
      } else if (event.type === 'click' && !state.clicked && !state.refusal) {
        state.clicked = true;
        if (element.isConnected && lands()) trustedUnderPointer(id, true);
      }
    } catch (error) {
      state.refusal = { ...error.refusal, pressed: state.pressed };
    }
    if (state.refusal) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of GUARDED_EVENTS) addEventListener(type, check, true);
  guard = { id, state, check, expiry: setTimeout(disarm, 10000) };
}

export function disarm(mustHear) {
  if (!guard) return null;
  const { id, state, check, expiry } = guard;
  guard = null;
  clearTimeout(expiry);
  for (const type of GUARDED_EVENTS) removeEventListener(type, check, true);
  if (!state.refusal) acted(id);
  // Input for a frame or a plug-in goes to its own document.
  const heard = !mustHear || state.pressed || hasOwnDocument(records.get(id)?.element.deref());
  return state.refusal ?? (heard ? null : { problem: 'unheard' });
}
