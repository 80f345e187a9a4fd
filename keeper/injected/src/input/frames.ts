// Points and boxes of a child frame, in this frame's viewport.

import { ActionError } from '../base/action-error';
import { nextFrame } from '../base/scheduling';
import type { Box, DomElement, Matrix, Point } from '../base/types';
import { elementAt, frameIds, parentOf, queryDeep, styleOf } from '../dom/tree';
import { boxKey, hasBox } from '../dom/visibility';
import { summaryOf } from '../semantics/describe';

export function frameElement(frameId: string): DomElement {
  const found = queryDeep('iframe, frame').find((element) => frameIds.get(element) === frameId);
  if (!found || !hasBox(found)) throw new ActionError('hidden');
  return found;
}

// How an element is rotated, scaled and skewed, by its own styles and its ancestors'.
function linearTransformOf(element: DomElement): number[] {
  let linear = new DOMMatrix();
  for (let at: DomElement | null = element; at; at = parentOf(at)) {
    const { rotate, scale, transform } = styleOf(at);
    const given = (value: string) => value && value !== 'none';
    const axis: Record<string, string> = { x: '1 0 0', y: '0 1 0', z: '0 0 1' };
    const rotation =
      given(rotate) &&
      (rotate.includes(' ')
        ? `rotate3d(${rotate.replace(/^[xyz]/, (name) => axis[name]).replaceAll(' ', ',')})`
        : `rotate(${rotate})`);
    const steps = [rotation, given(scale) && `scale(${scale.split(' ').slice(0, 2)})`, given(transform) && transform];
    linear = new DOMMatrix(steps.filter(Boolean).join(' ')).multiply(linear);
  }
  return [linear.a, linear.b, linear.c, linear.d];
}

// The matrix, as CSS writes one, from a child frame's viewport to this one. A box keeps its centre however it is
// rotated.
function frameMatrix(element: DomElement): Matrix {
  const box = element.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = element;
  const linear = linearTransformOf(element);
  const zoom = box.width / (Math.abs(linear[0]) * width + Math.abs(linear[2]) * height) || 1;
  const [a, b, c, d] = linear.map((part) => part * zoom);
  const { paddingLeft, paddingTop } = styleOf(element);
  const [x, y] = [
    element.clientLeft + parseFloat(paddingLeft) - width / 2,
    element.clientTop + parseFloat(paddingTop) - height / 2,
  ];
  return [a, b, c, d, box.left + box.width / 2 + a * x + c * y, box.top + box.height / 2 + b * x + d * y];
}

const transformPoint = ([a, b, c, d, e, f]: Matrix, x: number, y: number) => ({
  x: a * x + c * y + e,
  y: b * x + d * y + f,
});

export function pointInChildFrame(element: DomElement, x: number, y: number): Point {
  const { a, b, c, d, e, f } = new DOMMatrix(frameMatrix(element)).inverse();
  return transformPoint([a, b, c, d, e, f], x, y);
}

export function transformBox(matrix: Matrix, { x, y, width, height }: Box): Box {
  const corners = [
    [0, 0],
    [width, 0],
    [0, height],
    [width, height],
  ].map(([across, down]) => transformPoint(matrix, x + across, y + down));
  const span = (axis: 'x' | 'y') => [Math.min, Math.max].map((pick) => pick(...corners.map((corner) => corner[axis])));
  const [[left, right], [top, bottom]] = [span('x'), span('y')];
  return { x: left, y: top, width: right - left, height: bottom - top };
}

// From a child's viewport to the top page's, given the same for this frame.
export function frameTransform(frameId: string, own: Matrix): Matrix {
  const { a, b, c, d, e, f } = new DOMMatrix(own).multiply(new DOMMatrix(frameMatrix(frameElement(frameId))));
  return [a, b, c, d, e, f];
}

// A point in a child frame, in this frame's viewport, scrolled to where nothing covers it.
export async function pointInParentFrame(frameId: string, x: number, y: number): Promise<{ x: number; y: number }> {
  const element = frameElement(frameId);
  const inParent = () => transformPoint(frameMatrix(element), x, y);
  const hitOf = (point: Point) => elementAt(point.x, point.y);
  if (hitOf(inParent()) !== element) element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  if (hitOf(inParent()) !== element) {
    scrollBy({ left: inParent().x - innerWidth / 2, top: inParent().y - innerHeight / 2, behavior: 'instant' });
  }
  const place = boxKey(element);
  await nextFrame();
  if (place !== boxKey(element)) throw new ActionError('moving');
  const hit = hitOf(inParent());
  if (hit !== element) throw hit ? new ActionError('covered', { by: summaryOf(hit) }) : new ActionError('hidden');
  return inParent();
}
