// Finding a point where input really reaches an element.

import type { Box, DomElement, Offset, Point } from '../base/types';
import { isListening } from '../dom/listeners';
import { ancestor, contains, elementAt, styleOf, wrappersOf } from '../dom/tree';
import { boxesOf, hasBox, imageOf, isVisible, visiblePart } from '../dom/visibility';
import { controlFrame, customControlOf, isTransparentOverlay } from '../semantics/custom-controls';
import { textsOver } from '../semantics/describe';
import { labelsOf } from '../semantics/names';
import { isComboboxLike, isControl, isWholeControl, mirrorsCombobox, roleOf } from '../semantics/roles';

const SAMPLE_POINTS = [
  [0.5, 0.5],
  [0.25, 0.5],
  [0.75, 0.5],
  [0.5, 0.2],
  [0.5, 0.8],
  [0.08, 0.15],
  [0.92, 0.15],
  [0.08, 0.85],
  [0.92, 0.85],
];

// A canvas may take its pointer events through a clear layer of its own size.
function isEventLayer(hit: DomElement | null, canvas: DomElement): boolean {
  if (
    canvas.localName !== 'canvas' ||
    !hit ||
    isControl(hit) ||
    hit.textContent.trim() ||
    !wrappersOf(canvas).some((at) => contains(at, hit))
  )
    return false;
  const [over, under] = [visiblePart(hit), visiblePart(canvas)];
  return (
    !!over &&
    !!under &&
    styleOf(hit).backgroundColor === 'rgba(0, 0, 0, 0)' &&
    over.width < under.width + 20 &&
    over.height < under.height + 20
  );
}

export const hitsSurface = (hit: DomElement | null, surface: DomElement) =>
  !!hit && (contains(surface, hit) || isEventLayer(hit, surface));

// A dropdown's input may leave the pointer to the value drawn over it, a combobox around it or a link in its place.
function isFaceOf(input: DomElement, hit: DomElement): boolean {
  if (input.localName !== 'input' || !isComboboxLike(input)) return false;
  const control = ancestor(hit, isControl);
  if (!control) return /[\p{L}\p{N}]/u.test(hit.textContent) && contains(controlFrame(input), hit);
  if (contains(control, input)) return roleOf(control) === 'combobox';
  const box = customControlOf(input);
  return !!box && contains(box, control) && control.offsetWidth >= box.offsetWidth * 0.8;
}

// Menus and tab bars often put a link with the same words inside each item.
const fillsItem = (control: DomElement, item: DomElement) =>
  /^(menuitem|option|tab$)/.test(roleOf(item)) &&
  contains(item, control) &&
  /\S/.test(control.textContent) &&
  control.textContent.trim() === item.textContent.trim();

// Whether input at `hit` goes to `element`, and not to a cover or to another control inside it.
export function hitsTarget(hit: DomElement | null, element: DomElement): boolean {
  const customControl = customControlOf(element);
  const isOther = (at: DomElement) =>
    isControl(at) &&
    !contains(at, element) &&
    !(customControl && at.localName === 'canvas') &&
    !mirrorsCombobox(at, { control: element }) &&
    !fillsItem(at, element);
  const owner = ancestor(hit, (at) => at === element || at === customControl || at.control === element || isOther(at));
  if (owner && (owner === element || owner === customControl || owner.control === element)) return true;
  if (isEventLayer(hit, element) || (hit && isFaceOf(element, hit))) return true;
  if (hit && textsOver(element).some((text) => contains(text, hit)) && !isListening(element)) return true;
  // Text inside a button may take no pointer events itself.
  return (
    !!hit &&
    styleOf(element).pointerEvents === 'none' &&
    !isControl(element) &&
    isWholeControl(hit) &&
    contains(hit, element)
  );
}

// Points of an image that an area may cover: its middle, and the middles of a polygon's corners.
function samplePointsIn(area: DomElement): number[][] {
  const numbers = (area.coords!.match(/-?[\d.]+/g) ?? []).map(Number);
  const corners = numbers.flatMap((x, at) => (at % 2 || at + 1 === numbers.length ? [] : [[x, numbers[at + 1]]]));
  const middle = (points: number[][]) =>
    [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  return corners.length ? [middle(corners), ...corners.slice(2).map((_, at) => middle(corners.slice(at, at + 3)))] : [];
}

export function pointOn(
  surface: DomElement,
  element: DomElement,
  offset: Offset | null,
): Point | { cover: DomElement | null } {
  let cover: DomElement | null = null;
  const whole = surface.getBoundingClientRect();
  const points = offset
    ? [[whole.left + offset[0], whole.top + offset[1]]]
    : boxesOf(surface)
        .slice(0, 5)
        .flatMap((box) => {
          const part = visiblePart(surface, box);
          return part
            ? SAMPLE_POINTS.map(([across, down]) => [part.left + part.width * across, part.top + part.height * down])
            : [];
        });
  if (element.localName === 'area' && !offset)
    points.unshift(...samplePointsIn(element).map(([x, y]) => [whole.left + x, whole.top + y]));
  for (const [x, y] of points) {
    const hit = elementAt(x, y);
    if (offset ? hitsSurface(hit, surface) : hitsTarget(hit, element)) return { x, y };
    cover ??= hit;
  }
  return { cover };
}

export function clickSurfacesOf(element: DomElement): DomElement[] {
  if (element.localName === 'area') return [imageOf(element)].filter((image) => !!image);
  const labels = /^(checkbox|radio|file)$/.test(element.type ?? '') ? labelsOf(element).filter(isVisible) : [];
  const customControl = customControlOf(element);
  return (labels.length || !customControl ? [element, ...labels] : [customControl]).filter(hasBox);
}

// The box that a person would point at.
export function visibleBox(element: DomElement): Box {
  const surfaces = clickSurfacesOf(element);
  const { x, y, width, height } = (
    surfaces.find((surface) => isVisible(surface) || isTransparentOverlay(surface)) ??
    surfaces[0] ??
    element
  ).getBoundingClientRect();
  return { x, y, width, height };
}
