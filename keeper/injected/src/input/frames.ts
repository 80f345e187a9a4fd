// Points and boxes of a child frame, in this frame's viewport.

import { Refusal } from '../base/refusal';
import { nextFrame } from '../base/scheduling';
import { elementAt, frameIds, parentOf, select, styleOf } from '../dom/tree';
import { hasBox, placeOf } from '../dom/visibility';
import { summaryOf } from '../semantics/describe';

export function frameElement(frameId) {
  const found = select('iframe, frame').find((element) => frameIds.get(element) === frameId);
  if (!found || !hasBox(found)) throw new Refusal('hidden');
  return found;
}

// How an element is turned, scaled and skewed, by its own styles and its ancestors'.
function turnOf(element) {
  let turn = new DOMMatrix();
  for (let at = element; at; at = parentOf(at)) {
    const { rotate, scale, transform } = styleOf(at);
    const given = (value) => value && value !== 'none';
    const axis = { x: '1 0 0', y: '0 1 0', z: '0 0 1' };
    const rotation = given(rotate) && (rotate.includes(' ') ? `rotate3d(${rotate.replace(/^[xyz]/, (name) => axis[name]).replaceAll(' ', ',')})` : `rotate(${rotate})`);
    const steps = [rotation, given(scale) && `scale(${scale.split(' ').slice(0, 2)})`, given(transform) && transform];
    turn = new DOMMatrix(steps.filter(Boolean).join(' ')).multiply(turn);
  }
  return [turn.a, turn.b, turn.c, turn.d];
}

// The matrix, as CSS writes one, from a child frame's viewport to this one. A box keeps its middle however it is turned.
function frameMatrix(element) {
  const box = element.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = element;
  const turn = turnOf(element);
  const zoom = box.width / (Math.abs(turn[0]) * width + Math.abs(turn[2]) * height) || 1;
  const [a, b, c, d] = turn.map((part) => part * zoom);
  const { paddingLeft, paddingTop } = styleOf(element);
  const [x, y] = [element.clientLeft + parseFloat(paddingLeft) - width / 2, element.clientTop + parseFloat(paddingTop) - height / 2];
  return [a, b, c, d, box.left + box.width / 2 + a * x + c * y, box.top + box.height / 2 + b * x + d * y];
}

const placedPoint = ([a, b, c, d, e, f], x, y) => ({ x: a * x + c * y + e, y: b * x + d * y + f });

export function placedBox(matrix, { x, y, width, height }) {
  const corners = [[0, 0], [width, 0], [0, height], [width, height]].map(([across, down]) => placedPoint(matrix, x + across, y + down));
  const span = (axis) => [Math.min, Math.max].map((pick) => pick(...corners.map((corner) => corner[axis])));
  const [[left, right], [top, bottom]] = [span('x'), span('y')];
  return { x: left, y: top, width: right - left, height: bottom - top };
}

// From a child's viewport to the top page's, given the same for this frame.
export function framePlace(frameId, own) {
  const { a, b, c, d, e, f } = new DOMMatrix(own).multiply(new DOMMatrix(frameMatrix(frameElement(frameId))));
  return [a, b, c, d, e, f];
}

// A point in a child frame, in this frame's viewport, scrolled to where nothing covers it.
export async function liftPoint(frameId, x, y) {
  const element = frameElement(frameId);
  const lifted = () => placedPoint(frameMatrix(element), x, y);
  const hitOf = (point) => elementAt(point.x, point.y);
  if (hitOf(lifted()) !== element) element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  if (hitOf(lifted()) !== element) {
    scrollBy({ left: lifted().x - innerWidth / 2, top: lifted().y - innerHeight / 2, behavior: 'instant' });
  }
  const place = placeOf(element);
  await nextFrame();
  if (place !== placeOf(element)) throw new Refusal('moving');
  const hit = hitOf(lifted());
  if (hit !== element) throw hit ? new Refusal('covered', { by: summaryOf(hit) }) : new Refusal('hidden');
  return lifted();
}
