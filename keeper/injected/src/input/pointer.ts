// Actionability: bringing an element under the pointer, and making sure that the press reaches it.

import { ActionError, type ActionErrorDetails } from '../base/action-error';
import { ownTimeout } from '../base/activity';
import { clearCaches } from '../base/cache';
import { finiteAnimations, isStill, nextFrame } from '../base/scheduling';
import type { Box, DomElement, ElementId, Offset, Point } from '../base/types';
import { isScroller } from '../dom/listeners';
import {
  ancestor,
  contains,
  elementAt,
  hasOwnDocument,
  parentOf,
  rawNode,
  safeNode,
  styleOf,
  wrappersOf,
} from '../dom/tree';
import { boxKey, isOutOfFlow, isVisuallyHidden, visiblePart } from '../dom/visibility';
import { changeOf, elementOf, markActedOn, recordOf, records, resolveRef } from '../refs/records';
import { viewStateChange } from '../refs/view-state';
import { isFallback } from '../semantics/custom-controls';
import { summaryOf } from '../semantics/describe';
import { labelOf, nativeName } from '../semantics/names';
import { isControl, roleOf } from '../semantics/roles';
import { isDisabled } from '../semantics/states';
import { clickSurfacesOf, hitsSurface, hitsTarget, pointOn } from './hit-target';
import { bringIntoView, scrollRestorer } from './scrolling';
import { observed, takeObservedText } from './text-observer';

export interface ClickPointOptions {
  enabled: boolean;
  offset: Offset | null;
  steady: boolean;
}

interface PressState {
  pressed: boolean;
  clicked: boolean;
  failure: ActionErrorDetails | null;
}

const GUARDED_EVENTS = [
  'pointerdown',
  'mousedown',
  'pointerup',
  'mouseup',
  'click',
  'auxclick',
  'dblclick',
  'contextmenu',
];
const MAX_CHECKED_TEXTS = 500;

const isKeyframed = (effect: AnimationEffect | null): effect is KeyframeEffect => !!effect && 'target' in effect;

const isAnimated = (element: DomElement) =>
  finiteAnimations().some(
    (animation) =>
      isKeyframed(animation.effect) &&
      contains(animation.effect.target, element) &&
      animation.effect
        .getKeyframes()
        .some((step) =>
          Object.keys(step).some((name) => /transform|translate|left|top|right|bottom|margin|width|height/i.test(name)),
        ),
  );

function usableSurfaces(id: ElementId, enabled: boolean): DomElement[] {
  const element = resolveRef(id);
  const surfaces = clickSurfacesOf(element);
  if (!surfaces.length) {
    throw new ActionError(
      element.localName === 'option' && element.closest('select')
        ? 'nativeOption'
        : isFallback(element)
          ? 'fallback'
          : 'hidden',
    );
  }
  if (enabled && isDisabled(element)) throw new ActionError('disabled');
  return surfaces;
}

// A virtualised list ignores the pointer until it has stopped scrolling. Trying other alignments would keep it so.
const isClosedWhileScrolling = (id: ElementId, surface: DomElement, cover: DomElement | null) =>
  !!cover &&
  styleOf(surface).pointerEvents === 'none' &&
  contains(cover, surface) &&
  isScroller(cover, styleOf(cover)) &&
  clickSurfacesOf(elementOf(id)).length === 1;

// Each alignment clears a different sticky bar. What is covered where it is, is scrolled back there.
export async function findClickPoint(id: ElementId, { enabled, offset, steady }: ClickPointOptions): Promise<Point> {
  let cover: DomElement | null = null;
  let restore: (() => void) | null = null;
  for (const block of [null, 'center', 'end', 'start'] as const) {
    for (const surface of usableSurfaces(id, enabled)) {
      if (block) bringIntoView(surface, block, offset);
      let point = pointOn(surface, resolveRef(id), offset);
      if (!('cover' in point)) {
        const place = boxKey(surface);
        if (steady || block || !isStill()) await nextFrame();
        // A popover follows its anchor a frame late.
        if (steady || (block && ancestor(surface, isOutOfFlow))) await nextFrame();
        clearCaches();
        usableSurfaces(id, enabled);
        if (place !== boxKey(surface) || isAnimated(surface)) throw new ActionError('moving');
        point = pointOn(surface, resolveRef(id), offset);
        if (!('cover' in point)) {
          recordOf(id).clickTarget = {
            surface: new WeakRef(surface),
            place,
            ...point,
            offset,
            written: textUnchangedCheck(id),
          };
          return point;
        }
      }
      if (!block && isClosedWhileScrolling(id, surface, point.cover))
        throw new ActionError('covered', { by: summaryOf(point.cover!) });
      if (!block && point.cover) restore ??= scrollRestorer(surface);
      cover = block === 'center' || !cover ? (point.cover ?? cover) : cover;
    }
  }
  restore?.();
  if (cover && contains(cover, resolveRef(id)) && ancestor(resolveRef(id), (at) => at.inert))
    throw new ActionError('disabled');
  throw cover ? new ActionError('covered', { by: summaryOf(cover) }) : new ActionError('hidden');
}

// Where to let go of something: in the visible part, which on a large canvas is far from the middle.
// Null if it must be scrolled to first. What is being dragged may cover it, so there is no hit test.
export function dropArea(id: ElementId, offset: Offset | null, scroll: boolean): Box | null {
  const [surface] = usableSurfaces(id, false);
  if (scroll) bringIntoView(surface, 'center', offset);
  const whole = surface.getBoundingClientRect();
  const box = offset ? new DOMRect(whole.left + offset[0] - 0.5, whole.top + offset[1] - 0.5, 1, 1) : whole;
  const part = visiblePart(surface, box);
  if (!part && scroll) throw new ActionError('hidden');
  return part && (scroll || offset || part.height >= Math.min(whole.height / 2, 40))
    ? { x: part.left, y: part.top, width: part.width, height: part.height }
    : null;
}

// Whether a drag had any effect: the element has moved or gone, or the page has something new.
export function dragHadEffect(id: ElementId): boolean {
  const { element, clickTarget } = recordOf(id);
  const surface = clickTarget!.surface.deref();
  const added = [...(observed?.nodes ?? [])].some((node) => safeNode(node).isConnected);
  takeObservedText();
  return added || !element.deref()?.isConnected || !surface || boxKey(surface) !== clickTarget!.place;
}

const isScreenReaderOnly = (text: Text) =>
  [parentOf(text)!, ...wrappersOf(parentOf(text)!)].some((at) => isVisuallyHidden(at, styleOf(at)));

// Returns a check that the DOM text of an element and its row, shown or not, is still the same.
function textUnchangedCheck(id: ElementId): (pressed: boolean) => boolean {
  const record = recordOf(id);
  const element = elementOf(id);
  const walker = document.createTreeWalker(
    rawNode((record.requiredTexts.length && record.row?.deref()) || element),
    NodeFilter.SHOW_TEXT,
  );
  const texts: [Text, string][] = [];
  while (texts.length < MAX_CHECKED_TEXTS && walker.nextNode())
    texts.push([walker.currentNode as Text, (walker.currentNode as Text).data]);
  // The press itself may rewrite what only a screen reader is told.
  const shown = texts.filter(([node, data]) => data.trim() && !isScreenReaderOnly(node));
  const own = () =>
    [roleOf(element), labelOf(element), nativeName(element), isControl(element) && element.textContent].join('\n');
  const before = own();
  return (pressed: boolean) =>
    element.isConnected &&
    own() === before &&
    (pressed ? shown : texts).every(([node, data]) => node.isConnected && node.data === data);
}

// Our own pointer may bring out a row's buttons. The ref stays valid as long as no text was rewritten.
function resolveHoveredRef(id: ElementId, pressed = false): DomElement {
  const record = recordOf(id);
  const change = changeOf(record);
  if (
    !change ||
    change.gone ||
    !record.clickTarget!.written?.(pressed) ||
    (record.viewState && viewStateChange(record.viewState, elementOf(id)))
  ) {
    return resolveRef(id);
  }
  record.hoveredName = change.name;
  return elementOf(id);
}

let hitTargetCheck: { id: ElementId; state: PressState; check: (event: Event) => void; expiry: number } | null = null;

// The page can change between our last look and the press, so the press itself is checked, and swallowed if it is
// wrong.
export function startHitTargetCheck(id: ElementId, mustHover: boolean): void {
  stopHitTargetCheck();
  const element = resolveHoveredRef(id);
  const { surface, place, x, y, offset } = recordOf(id).clickTarget!;
  const lands = () => (offset ? hitsSurface(elementAt(x, y), surface.deref()!) : hitsTarget(elementAt(x, y), element));
  if (!surface.deref() || place !== boxKey(surface.deref()!)) throw new ActionError('moving');
  if (!lands()) throw new ActionError('covered', { by: summaryOf(elementAt(x, y) ?? document.documentElement) });
  // In quirks mode a bare :hover matches only links.
  if (mustHover && !elementAt(x, y)!.matches(`${CSS.escape(elementAt(x, y)!.localName)}:hover`))
    throw new ActionError('moving');
  const state: PressState = { pressed: false, clicked: false, failure: null };
  const check = (event: Event) => {
    if (!event.isTrusted) return;
    clearCaches();
    try {
      if (!state.pressed && !state.failure) {
        resolveHoveredRef(id);
        if (isDisabled(element)) throw new ActionError('disabled');
        if (!lands()) throw new ActionError('moving');
        state.pressed = true;
      } else if (event.type === 'click' && !state.clicked && !state.failure) {
        state.clicked = true;
        if (element.isConnected && lands()) resolveHoveredRef(id, true);
      }
    } catch (error) {
      state.failure = { ...(error as ActionError).failure, pressed: state.pressed };
    }
    if (state.failure) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of GUARDED_EVENTS) addEventListener(type, check, true);
  hitTargetCheck = { id, state, check, expiry: ownTimeout(stopHitTargetCheck, 10000) };
}

export function stopHitTargetCheck(mustArrive?: boolean): ActionError | null {
  if (!hitTargetCheck) return null;
  const { id, state, check, expiry } = hitTargetCheck;
  hitTargetCheck = null;
  clearTimeout(expiry);
  for (const type of GUARDED_EVENTS) removeEventListener(type, check, true);
  if (!state.failure) markActedOn(id);
  // Input for a frame or a plug-in goes to its own document.
  const arrived = !mustArrive || state.pressed || hasOwnDocument(records.get(id)?.element.deref());
  if (state.failure) return new ActionError(state.failure.problem, state.failure);
  return arrived ? null : new ActionError('inputDropped');
}
