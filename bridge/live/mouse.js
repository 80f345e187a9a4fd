import { send } from './connection.js';
import { focusPage } from './keyboard.js';
import { canvas, pointOf } from './screen.js';
import { controls } from './state.js';

const LINE_PIXELS = 32;
/** @type {Set<number>} */
const pressed = new Set();

/** @type {(event: MouseEvent, down: boolean) => boolean} */
const sendButton = (event, down) =>
  send({ do: 'pointer', ...pointOf(event), button: event.button, down, count: event.detail || 1 });

canvas.addEventListener('mousedown', (event) => {
  event.preventDefault();
  if (!controls()) return;
  focusPage();
  if (sendButton(event, true)) pressed.add(event.button);
});
// On the window, so that a drag may leave the picture.
addEventListener('mouseup', (event) => {
  if (pressed.delete(event.button)) sendButton(event, false);
});
addEventListener('mousemove', (event) => {
  if (controls() && (pressed.size || event.target === canvas)) send({ do: 'pointer', ...pointOf(event) });
});
canvas.addEventListener('contextmenu', (event) => event.preventDefault());
canvas.addEventListener(
  'wheel',
  (event) => {
    if (event.ctrlKey || !controls()) return; // With Control, it zooms the view itself.
    event.preventDefault();
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    send({ do: 'wheel', ...pointOf(event), dx: event.deltaX * unit, dy: event.deltaY * unit });
  },
  { passive: false },
);
