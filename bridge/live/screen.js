// The picture: drawing it, zooming and panning it, and where a point of ours is in it.

/** @import {Box, Point} from './types' */
import { on } from './connection.js';
import { $ } from './dom.js';
import { state } from './state.js';

const MAX_SCALE = 4;
const MARGIN = 24;

export const stage = $('stage');
export const canvas = /** @type {HTMLCanvasElement} */ ($('screen'));

/** @type {number | null} */
let zoom = null; // Our pixels for each of the picture's. Null shows it whole.
let left = 0;
let top = 0;
let drawing = Promise.resolve(); // Pictures decode at their own pace, and must still land in order.

// A page that is laid out for this width must not shrink when a keyboard or a banner takes height away.
function wholeScale() {
  const keepsSize = (state?.fitted && canvas.width === stage.clientWidth) || $('app').matches('.typing');
  return Math.min(1, stage.clientWidth / canvas.width, keepsSize ? 1 : stage.clientHeight / canvas.height);
}
const scale = () => Math.max(zoom ?? 0, wholeScale());

function place() {
  const [width, height] = [canvas.width * scale(), canvas.height * scale()];
  const [spareWidth, spareHeight] = [stage.clientWidth - width, stage.clientHeight - height];
  left = spareWidth > 0 ? spareWidth / 2 : Math.max(spareWidth, Math.min(left, 0));
  top = spareHeight > 0 ? 0 : Math.max(spareHeight, Math.min(top, 0));
  for (const [side, pixels] of Object.entries({ left, top, width, height }))
    canvas.style.setProperty(side, `${Math.round(pixels)}px`);
}

/** @param {ImageBitmap} picture */
function draw(picture) {
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    if (canvas.width !== picture.width) zoom = null;
    [canvas.width, canvas.height] = [picture.width, picture.height];
    place();
  }
  canvas.getContext('2d')?.drawImage(picture, 0, 0);
  canvas.dataset.pictures = String(Number(canvas.dataset.pictures ?? 0) + 1);
  picture.close();
}

/** @type {(at: {clientX: number, clientY: number}) => Point} */
export function pointOf({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const within = (/** @type {number} */ value) => Math.min(Math.max(value, 0), 0.9999);
  return { x: within((clientX - box.left) / box.width), y: within((clientY - box.top) / box.height) };
}

/** @type {(factor: number, clientX: number, clientY: number) => void} */
export function zoomAround(factor, clientX, clientY) {
  const [box, before] = [canvas.getBoundingClientRect(), scale()];
  zoom = before * factor > wholeScale() ? Math.min(before * factor, MAX_SCALE) : null;
  left -= (clientX - box.left) * (scale() / before - 1);
  top -= (clientY - box.top) * (scale() / before - 1);
  place();
}

/**
 * Returns the part of the move that the picture had no room for, in its own pixels.
 * @type {(dx: number, dy: number) => [number, number]}
 */
export function pan(dx, dy) {
  const wanted = [(left += dx), (top += dy)];
  place();
  return [(wanted[0] - left) / scale(), (wanted[1] - top) / scale()];
}

/**
 * Large enough to read, and not behind the keyboard.
 * @param {Box} box
 */
export function reveal(box) {
  if (scale() < 0.8) zoom = 1;
  /** @type {(offset: number, start: number, size: number, room: number) => number} */
  const shifted = (offset, start, size, room) =>
    offset + start >= 0 && offset + start + size <= room ? offset : Math.max(MARGIN, (room - size) / 2) - start;
  const [width, height] = [canvas.width * scale(), canvas.height * scale()];
  left = shifted(left, box.x * width, box.width * width, stage.clientWidth);
  top = shifted(top, box.y * height, box.height * height, stage.clientHeight);
  place();
}

on('picture', (jpeg) => {
  drawing = drawing.then(() => createImageBitmap(jpeg)).then(draw, () => {});
});
new ResizeObserver(place).observe(stage);
