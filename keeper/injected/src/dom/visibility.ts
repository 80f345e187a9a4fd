// What a person can see of the page, and where.

import { engine } from '../base/engine';
import type { DomElement, Root, Style } from '../base/types';
import { childrenOf, isElement, matchesIfKnown, NOT_RENDERED, parentOf, queryAll, styleOf } from './tree';

export const OFFSCREEN_PIXELS = 500;
const TOP_LAYER = ':modal, :popover-open';

export const isRendered = (element: DomElement) =>
  !NOT_RENDERED.has(element.localName) && styleOf(element).display !== 'none';

// Laid out, but put where nobody sees it: 'wholly' if transparent or cut away, and 'box' if only its box is empty or
// far off the page, so that a positioned descendant may still show.
export function isVisuallyHidden(element: DomElement, style: Style): 'wholly' | 'box' | false {
  if (engine.isVisuallyHidden) return engine.isVisuallyHidden(style);
  if (style.opacity === '0') return !element.getAnimations?.().length && 'wholly';
  const { position, overflowY } = style;
  if (position === 'static' && overflowY === 'visible') return false;
  if (element === document.body || element === document.documentElement || style.display === 'contents') return false;
  if (
    position !== 'static' &&
    (/^rect\([01]px,? [01]px/.test(style.clip) || /^inset\((50|100)%\)/.test(style.clipPath))
  )
    return 'wholly';
  const box = element.getBoundingClientRect();
  if (overflowY !== 'visible' && style.display !== 'inline' && (box.width <= 1 || box.height <= 1)) return 'box';
  if (position === 'fixed' && box.width && box.height) {
    return (box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight) && 'box';
  }
  return (
    position !== 'static' &&
    ((box.right < 0 && box.right + scrollX < 0 && parseFloat(style.left) < -OFFSCREEN_PIXELS) ||
      (box.bottom < 0 && box.bottom + scrollY < 0 && parseFloat(style.top) < -OFFSCREEN_PIXELS)) &&
    'box'
  );
}

export const isOutOfFlow = (element: DomElement) => /^(fixed|absolute)$/.test(styleOf(element).position);
export const isDisplayed = (element: DomElement) => isRendered(element) && !isVisuallyHidden(element, styleOf(element));

const isContainingBlock = (style: Style, position: string) =>
  (position === 'absolute' && style.position !== 'static') ||
  [
    style.transform,
    style.translate,
    style.scale,
    style.rotate,
    style.perspective,
    style.filter,
    style.backdropFilter,
  ].some((value) => value && value !== 'none') ||
  /paint|layout|strict|content/.test(style.contain) ||
  /transform|perspective|filter/.test(style.willChange);

// The element and its ancestors, each with whether the element lies inside its box for clipping and scrolling.
export function* layoutAncestors(element: DomElement): Generator<[at: DomElement, inside: boolean]> {
  let escaping: string | null = null;
  for (let at: DomElement | null = element; at; at = parentOf(at)) {
    const style = styleOf(at);
    if (escaping && isContainingBlock(style, escaping)) escaping = null;
    yield [at, !escaping];
    if (!isOutOfFlow(at)) continue;
    if (matchesIfKnown(at, TOP_LAYER)) return;
    escaping ??= style.position;
  }
}

// What shows of a visually hidden element's contents, as a fixed toast does in a parent of no height.
export function visibleDescendantsOf(element: DomElement): DomElement[] {
  if (isVisuallyHidden(element, styleOf(element)) !== 'box') {
    return queryAll(element, 'dialog[open], [popover]').filter(
      (inner) => matchesIfKnown(inner, TOP_LAYER) && isVisible(inner),
    );
  }
  const escaped = (parent: DomElement): DomElement[] =>
    childrenOf(parent)
      .filter(isElement)
      .filter(isRendered)
      .flatMap((child) => (isOutOfFlow(child) && isVisible(child) ? [child] : escaped(child)));
  return escaped(element);
}

export function showsOwnText(style: Style): boolean {
  if (style.visibility !== 'visible' || parseFloat(style.fontSize) < 2) return false;
  if (parseFloat(style.textIndent) < -OFFSCREEN_PIXELS || parseFloat(style.marginLeft) < -OFFSCREEN_PIXELS * 4)
    return false;
  const { color } = style;
  if (color !== style.backgroundColor && !/^rgba\(.*, 0\)$/.test(color)) return true;
  return style.backgroundImage !== 'none' || style.textShadow !== 'none';
}

// An area of an image map has no box: it is drawn, and clicked, on the image that uses the map.
export const usesMap = (image: DomElement, map: DomElement | null) =>
  !!map && image.useMap === `#${map.name || map.id}`;
export const imageOf = (area: DomElement) =>
  queryAll(area.getRootNode() as Root, 'img[usemap]').find(
    (image) => usesMap(image, area.closest('map')) && hasBox(image),
  );

export function hasBox(element: DomElement): boolean {
  if (engine.hasBox) return engine.hasBox(element);
  if (element.localName === 'area') return !!imageOf(element);
  if (styleOf(element).display === 'contents') return childrenOf(element).some((c) => isElement(c) && hasBox(c));
  return element.checkVisibility?.({ visibilityProperty: true }) !== false && boxesOf(element).length > 0;
}

// Its own boxes or, where it has none (a link around a floated image), those of what it holds.
export function boxesOf(element: DomElement): DOMRect[] {
  const own = [...element.getClientRects()].filter((box) => box.width > 0 && box.height > 0);
  return own.length ? own : childrenOf(element).filter(isElement).flatMap(boxesOf);
}

export function isVisible(element: DomElement): boolean {
  if (!element.isConnected || !hasBox(element)) return false;
  for (const [at, inside] of layoutAncestors(element)) {
    const hidden = isVisuallyHidden(at, styleOf(at));
    if (hidden && (inside || hidden !== 'box')) return false;
  }
  return true;
}

// The part of one of an element's boxes that neither the viewport nor a scroller cuts off, or null.
export function visiblePart(
  element: DomElement,
  box = element.getBoundingClientRect(),
): { left: number; top: number; width: number; height: number } | null {
  let [left, top, right, bottom] = [
    Math.max(box.left, 0),
    Math.max(box.top, 0),
    Math.min(box.right, innerWidth),
    Math.min(box.bottom, innerHeight),
  ];
  for (const [at, inside] of layoutAncestors(element)) {
    const { overflowX, overflowY, display } = styleOf(at);
    if (
      !inside ||
      at === element ||
      at === document.body ||
      at === document.documentElement ||
      /^(inline|contents)$/.test(display)
    )
      continue;
    if (overflowX === 'visible' && overflowY === 'visible') continue;
    const clip = at.getBoundingClientRect();
    if (overflowX !== 'visible') [left, right] = [Math.max(left, clip.left), Math.min(right, clip.right)];
    if (overflowY !== 'visible') [top, bottom] = [Math.max(top, clip.top), Math.min(bottom, clip.bottom)];
  }
  return right > left && bottom > top ? { left, top, width: right - left, height: bottom - top } : null;
}

// How far apart two elements' boxes are.
export function gapBetween(one: DomElement, other: DomElement): number {
  if (engine.lacksGeometry) return 0;
  const [a, b] = [one.getBoundingClientRect(), other.getBoundingClientRect()];
  return Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom, 0);
}

const USABLE_PIXELS = 10;

export function hasUsableSize(element: DomElement): boolean {
  if (engine.lacksGeometry) return true;
  const { width, height } = element.getBoundingClientRect();
  return width >= USABLE_PIXELS && height >= USABLE_PIXELS;
}

export const boxKey = (element: DomElement) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x, y, width, height].join();
};
