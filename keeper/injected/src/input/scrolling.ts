// Scrolling: by script where the browser does the scrolling, and with the wheel where the page does.

import { ActionError } from '../base/action-error';
import { ownTimeout } from '../base/activity';
import { nextFrame } from '../base/scheduling';
import type { Box, DomElement, ElementId, Offset, Point } from '../base/types';
import { isScroller, listensTo } from '../dom/listeners';
import { ancestor, childrenOf, elementAt, isElement, pageScroller, queryAll, queryDeep, styleOf } from '../dom/tree';
import { layoutAncestors, visiblePart } from '../dom/visibility';
import { resolveRef } from '../refs/records';
import { editorSurface } from '../semantics/custom-controls';
import { isControl } from '../semantics/roles';
import { inputOfEditor } from '../semantics/text';

type ScrollResult = (Point & { dx: number; dy: number }) | { wheelOver: Box; position: Point | null };

interface WheelResult {
  position: Point | null;
  taken: boolean;
  outerMoved: boolean;
  redrawn: boolean;
}

const PANE_DEPTH = 4;

const positionOf = (scroller: DomElement) => ({ x: scroller.scrollLeft, y: scroller.scrollTop });

function scrollersOf(element: DomElement): DomElement[] {
  const outer = [...layoutAncestors(element)].filter(
    ([at, inside]) => inside && at !== element && isScroller(at, styleOf(at)),
  );
  return [...outer.map(([at]) => at), pageScroller()];
}

export function scrollRestorer(element: DomElement): () => void {
  const positions = scrollersOf(element).map((scroller) => [scroller, positionOf(scroller)] as const);
  return () => {
    for (const [scroller, { x, y }] of positions) scroller.scrollTo({ left: x, top: y, behavior: 'instant' });
  };
}

// With an offset, it is that point of the element that must show.
export function bringIntoView(element: DomElement, block: 'start' | 'center' | 'end', offset?: Offset | null): void {
  if (!offset)
    return element.scrollIntoView({ block, inline: block === 'center' ? block : 'nearest', behavior: 'instant' });
  for (const scroller of scrollersOf(element)) {
    const box = element.getBoundingClientRect();
    const view =
      scroller === pageScroller() ? new DOMRect(0, 0, innerWidth, innerHeight) : scroller.getBoundingClientRect();
    const down = { start: 0.2, center: 0.5, end: 0.8 }[block];
    scroller.scrollBy({
      left: box.left + offset[0] - view.left - view.width / 2,
      top: box.top + offset[1] - view.top - view.height * down,
      behavior: 'instant',
    });
  }
}

const overflows = (page: DomElement) =>
  page.scrollHeight > page.clientHeight + 1 || page.scrollWidth > page.clientWidth + 1;

// The page, or in an app whose page never scrolls, the largest box that does.
function mainScroller(): DomElement {
  if (overflows(pageScroller())) return pageScroller();
  const area = (element: DomElement) => element.clientWidth * element.clientHeight;
  return (
    queryDeep('body, body *')
      .filter(
        (element) => element.scrollHeight > element.clientHeight + 1 && /auto|scroll/.test(styleOf(element).overflowY),
      )
      .sort((one, other) => area(other) - area(one))[0] ?? pageScroller()
  );
}

// How far a pane has moved content that is larger than itself, or null if it has none.
function paneOffset(pane: DomElement): Point | null {
  const view = pane.getBoundingClientRect();
  let level = [pane];
  let offset: Point | null = null;
  for (let depth = 0; depth < PANE_DEPTH && level.length < 200; depth++) {
    level = level.flatMap(childrenOf).filter(isElement);
    for (const { left, top, width, height } of level.map((part) => part.getBoundingClientRect())) {
      const [tall, wide] = [height > view.height + 1, width > view.width + 1];
      if (!tall && !wide) continue;
      offset ??= { x: 0, y: 0 };
      if (tall) offset.y = Math.max(offset.y, Math.round(view.top + pane.clientTop - top));
      if (wide) offset.x = Math.max(offset.x, Math.round(view.left + pane.clientLeft - left));
    }
  }
  return offset;
}

const clipsOverflow = (element: DomElement) =>
  element !== document.body && element !== document.documentElement && /hidden|clip/.test(styleOf(element).overflowY);

// What moves when this element is scrolled: `scroller`, unless a `pane` within it takes the wheel for itself.
function scrollTarget(id: ElementId): { scroller: DomElement; pane: HTMLElement | null } {
  const element = id ? (editorSurface(resolveRef(id)) ?? resolveRef(id)) : null;
  const around = element && ancestor(element, (at) => isScroller(at, styleOf(at)));
  const isLarge = (part: DomElement) =>
    part.offsetHeight * 2 > element!.offsetHeight && isScroller(part, styleOf(part));
  const within =
    element &&
    around !== element &&
    !isControl(element) &&
    queryAll(element, ':scope > *, :scope > * > *').find(isLarge);
  const scroller = within || around || mainScroller();
  if (!element)
    return { scroller, pane: overflows(scroller) ? null : elementAt(innerWidth / 2, innerHeight / 2) && document.body };
  if (within || around === element) return { scroller, pane: null };
  const takesWheel = (at: DomElement) =>
    listensTo(at, /wheel/) ||
    at.localName === 'canvas' ||
    !!inputOfEditor(at) ||
    (clipsOverflow(at) && (at === element || !!paneOffset(at)));
  const pane = ancestor(element, (at) => at === around || at === document.body || takesWheel(at));
  return { scroller, pane: pane === around || pane === document.body ? null : pane };
}

// Set by a `scrollPage` that asks for the wheel, and read by the calls that follow it.
let wheelScroll: { pane: DomElement; scroller: DomElement; from: Point; markup: string; taken: boolean };

// Either the position that it led to, or the area over which the wheel must turn instead.
export function scrollPage(
  id: ElementId,
  x: number | null,
  y: number | null,
  relative: boolean,
  skipPane?: boolean,
): ScrollResult {
  const { scroller, pane } = skipPane ? { scroller: wheelScroll.scroller, pane: null } : scrollTarget(id);
  const from = skipPane ? wheelScroll.from : positionOf(scroller);
  if (pane) {
    if (id && !visiblePart(pane)) bringIntoView(pane, 'center');
    const part = id ? visiblePart(pane) : { left: 0, top: 0, width: innerWidth, height: innerHeight };
    if (!part) throw new ActionError('hidden');
    wheelScroll = { pane, scroller, from: positionOf(scroller), markup: pane.innerHTML, taken: false };
    const state = wheelScroll;
    addEventListener('wheel', (event) => ownTimeout(() => (state.taken = event.defaultPrevented)), {
      capture: true,
      passive: true,
      once: true,
    });
    return {
      wheelOver: { x: part.left, y: part.top, width: part.width, height: part.height },
      position: paneOffset(pane),
    };
  }
  const to = (wanted: number | null, now: number) => (relative ? now + (wanted ?? 0) : (wanted ?? now));
  scroller.scrollTo({ left: to(x, from.x), top: to(y, from.y), behavior: 'instant' });
  return { ...positionOf(scroller), dx: scroller.scrollLeft - from.x, dy: scroller.scrollTop - from.y };
}

// Once the pane has come to rest.
export async function waitForWheelScroll(): Promise<WheelResult> {
  const { pane, scroller, markup } = wheelScroll;
  const look = () => JSON.stringify([paneOffset(pane), positionOf(scroller)]);
  await nextFrame();
  for (let last = '', frames = 0; last !== look() && frames < 60; frames++) {
    last = look();
    await nextFrame();
    await nextFrame();
  }
  return {
    position: paneOffset(pane),
    taken: wheelScroll.taken,
    outerMoved: JSON.stringify(positionOf(scroller)) !== JSON.stringify(wheelScroll.from),
    redrawn: pane.innerHTML !== markup,
  };
}
