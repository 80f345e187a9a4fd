// Has the page laid out at the size of this screen. A small screen starts that way.

import { on, send } from './connection.js';
import { $ } from './dom.js';
import { isKeyboardUp } from './phone-keyboard.js';
import { stage } from './screen.js';
import { state } from './state.js';

const SMALL_PIXELS = 700;
const RESIZE_MS = 200;

let isWanted = innerWidth < SMALL_PIXELS || matchMedia('(pointer: coarse) and (height < 500px)').matches;
let asked = '';
let timer = 0;

function ask() {
  const size = { width: stage.clientWidth, height: stage.clientHeight };
  if (!isWanted || !state?.canFit || isKeyboardUp() || asked === JSON.stringify(size)) return;
  if (send({ do: 'fit', ...size })) asked = JSON.stringify(size);
}

on('open', () => {
  asked = '';
  ask();
});
on('state', ({ canFit, fitted }) => {
  Object.assign($('fit'), { hidden: !canFit, ariaPressed: String(!!fitted) });
  if (!asked) ask();
});
new ResizeObserver(() => {
  clearTimeout(timer);
  timer = setTimeout(ask, RESIZE_MS);
}).observe(stage);

$('fit').onclick = () => {
  isWanted = !state?.fitted;
  asked = '';
  if (isWanted) ask();
  else send({ do: 'fit' });
};
