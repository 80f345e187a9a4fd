// Brings up a phone's keyboard for the page's fields, and keeps the field in sight above it.

/** @import {Point, TextField} from './types' */
import { on, send } from './connection.js';
import { $, changeDetector } from './dom.js';
import { focusPage, forgetText, isPhone, keys } from './keyboard.js';
import { reveal, stage } from './screen.js';
import { controls, state } from './state.js';

const FOCUS_MS = 1500; // A field that gets the focus this soon after a tap got it from that tap.
const KEYBOARD_PIXELS = 120;
const HINTS = ['one-time-code', 'email', 'tel'];

const hasTouch = matchMedia('(any-pointer: coarse)').matches;
const focusMoved = changeDetector();
let lastTap = -Infinity;
let fullSize = { width: 0, height: 0 };
let isAsked = false;

const focusedField = () => state?.fields?.find((field) => field.focused);
const isUp = () => document.activeElement === keys;

/** @param {TextField} [field] */
function show(field) {
  // As a password, it is kept out of the keyboard's suggestions and of what it learns.
  const type = field?.password ? 'password' : 'text';
  const inputMode = field?.inputMode.replace('none', 'text') ?? 'text';
  const autocomplete = HINTS.find((hint) => field?.autocomplete.includes(hint)) ?? 'off';
  if (keys.type !== type || keys.inputMode !== inputMode) forgetText();
  Object.assign(keys, { type, inputMode, autocomplete });
  keys.focus({ preventScroll: true });
  if (field) reveal(field);
}

/** @param {Point} point */
export function tapped({ x, y }) {
  lastTap = performance.now();
  forgetText();
  const field = state?.fields?.find((at) => x >= at.x && x <= at.x + at.width && y >= at.y && y <= at.y + at.height);
  if (field) show(field);
  else if (isPhone) keys.blur();
  else focusPage();
}

// iOS lays the keyboard over the page, and only the visual viewport shrinks.
function followViewport() {
  const { width, height, offsetTop, scale } = /** @type {VisualViewport} */ (visualViewport);
  if (Math.abs(scale - 1) > 0.01) return;
  fullSize = { width, height: width === fullSize.width ? Math.max(height, fullSize.height) : height };
  $('app').style.setProperty('--height', `${height}px`);
  $('app').style.setProperty('--top', `${offsetTop}px`);
  $('app').classList.toggle('typing', isUp() && height < fullSize.height - KEYBOARD_PIXELS);
}

export const isKeyboardUp = () => isPhone && (visualViewport?.height ?? 0) < fullSize.height - KEYBOARD_PIXELS;

function revealFocus() {
  const field = focusedField();
  if (field && isUp()) reveal(field);
}

if (hasTouch) {
  on('open', () => (isAsked = false));
  on('state', () => {
    isAsked ||= controls() && send({ do: 'touch' });
    const field = focusedField();
    if (focusMoved(field) && field && (isUp() || performance.now() - lastTap < FOCUS_MS)) show(field);
  });
  for (const type of ['focus', 'blur']) keys.addEventListener(type, () => ($('keyboard').ariaPressed = String(isUp())));
  $('keyboard').onmousedown = (event) => event.preventDefault(); // It would take the focus before the click.
  $('keyboard').onclick = () => (isUp() ? keys.blur() : show(focusedField()));
}
if (isPhone) {
  for (const type of ['resize', 'scroll']) visualViewport?.addEventListener(type, followViewport);
  new ResizeObserver(revealFocus).observe(stage);
  followViewport();
}
