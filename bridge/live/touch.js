// Fingers: tap to click, drag to scroll, pinch to zoom, and hold to drag as a mouse would.

/** @import {Point} from './types' */
import { send } from './connection.js';
import { toast } from './dom.js';
import { tapped } from './phone-keyboard.js';
import { canvas, pan, pointOf, stage, zoomAround } from './screen.js';
import { controls } from './state.js';

const SLOP_PIXELS = 10;
const HOLD_MS = 500;
const DOUBLE_TAP_MS = 300;

/** @typedef {{clientX: number, clientY: number, spread: number}} Fingers */

/** @type {'tap' | 'scroll' | 'drag' | 'pinch' | null} */
let gesture = null;
/** @type {Fingers} */
let start;
/** @type {Fingers} */
let last;
/** @type {Point} */
let anchor; // What was under the finger at first is what scrolls.
let lastTap = { clientX: 0, clientY: 0, time: 0, count: 0 };
let holdTimer = 0;

/** @type {(a: Touch | Omit<Fingers, 'spread'>, b: Touch | Omit<Fingers, 'spread'>) => number} */
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/** @type {(touches: TouchList) => Fingers} */
function middleOf(touches) {
  const [a, b] = [touches[0], touches[1] ?? touches[0]];
  return { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2, spread: distance(a, b) };
}

/** @type {(at: Fingers, down: boolean, count?: number) => boolean} */
const press = (at, down, count = 1) => send({ do: 'pointer', ...pointOf(at), button: 0, down, count });

function hold() {
  if (!controls() || !press(start, true)) return;
  gesture = 'drag';
  toast('Holding. Move your finger to drag.');
}

/** @param {number} time */
function tap(time) {
  const isAgain = time - lastTap.time < DOUBLE_TAP_MS && distance(lastTap, start) < SLOP_PIXELS * 2;
  lastTap = { ...start, time, count: isAgain ? lastTap.count + 1 : 1 };
  const point = pointOf(start);
  if (!press(start, true, lastTap.count)) return;
  press(start, false, lastTap.count);
  tapped(point);
}

/** @param {TouchEvent} event */
function began(event) {
  event.preventDefault(); // Or mouse events would follow, and the keyboard would lose its field.
  clearTimeout(holdTimer);
  if (gesture === 'drag') press(last, false);
  start = last = middleOf(event.touches);
  anchor = pointOf(start);
  gesture = event.touches.length > 1 ? 'pinch' : event.target === canvas ? 'tap' : 'scroll';
  if (gesture === 'tap') holdTimer = setTimeout(hold, HOLD_MS);
}

/** @param {TouchEvent} event */
function moved(event) {
  const now = middleOf(event.touches);
  if (gesture === 'tap') {
    if (distance(now, start) < SLOP_PIXELS) return;
    clearTimeout(holdTimer);
    gesture = 'scroll';
  }
  if (gesture === 'drag') send({ do: 'pointer', ...pointOf(now) });
  else if (gesture) {
    if (now.spread && last.spread) zoomAround(now.spread / last.spread, last.clientX, last.clientY);
    // The picture moves as far as it can, and the page scrolls by the rest.
    const [dx, dy] = pan(now.clientX - last.clientX, now.clientY - last.clientY);
    if (gesture === 'scroll' && controls() && (dx || dy)) send({ do: 'wheel', ...anchor, dx: -dx, dy: -dy });
  }
  last = now;
}

/** @param {TouchEvent} event */
function ended(event) {
  clearTimeout(holdTimer);
  if (event.touches.length) {
    last = middleOf(event.touches);
    return;
  }
  if (gesture === 'drag') press(last, false);
  if (gesture === 'tap' && event.type === 'touchend' && controls()) tap(event.timeStamp);
  gesture = null;
}

stage.addEventListener('touchstart', began, { passive: false });
stage.addEventListener('touchmove', moved, { passive: true });
stage.addEventListener('touchend', ended);
stage.addEventListener('touchcancel', ended);
