// The tabs and the address bar.

/** @import {Tab} from './types' */
import { on, send } from './connection.js';
import { $, changeDetector, create, iconButton } from './dom.js';
import { focusPage } from './keyboard.js';
import { controls, state } from './state.js';

const address = /** @type {HTMLInputElement} */ ($('address'));
const tabsChanged = changeDetector();

/** @param {Tab} tab */
function tabOf({ id, title, url }) {
  const name = title && title !== 'about:blank' ? title : url === 'about:blank' ? 'New tab' : url;
  const isShown = id === state?.shown;
  const pick = create('button', { id: `tab-${id}`, role: 'tab', title: name, disabled: !controls() }, name);
  pick.ariaSelected = String(isShown);
  pick.onclick = () => {
    send({ do: 'tab', action: 'pick', id });
    focusPage();
  };
  const close = iconButton('close', `Close ${name}`, () => {
    send({ do: 'tab', action: 'close', id });
    focusPage();
  });
  Object.assign(close, { id: `close-${id}`, hidden: !controls() });
  return create('div', { className: isShown ? 'tab shown' : 'tab' }, pick, close);
}

function showAddress() {
  address.value = !state || state.url === 'about:blank' ? '' : state.url;
}

function leaveAddress() {
  address.blur();
  focusPage();
}

on('state', ({ tabs, shown, loading, viewOnly }) => {
  if (tabsChanged([tabs, shown])) {
    const focused = document.activeElement?.closest('.tab > *')?.id;
    $('tabs').replaceChildren(...tabs.map(tabOf));
    $('tablist').setAttribute('aria-owns', tabs.map(({ id }) => `tab-${id}`).join(' '));
    if (focused) document.getElementById(focused)?.focus();
  }
  $('bar').classList.toggle('loading', loading);
  address.readOnly = viewOnly;
  if (document.activeElement !== address || viewOnly) showAddress();
});

$('bar').onsubmit = (event) => {
  event.preventDefault();
  if (!controls() || !address.value.trim() || send({ do: 'go', url: address.value.trim() })) leaveAddress();
};
address.onfocus = () => address.select();
address.onkeydown = (event) => {
  if (event.key !== 'Escape') return;
  showAddress();
  leaveAddress();
};
for (const step of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-step]')))
  step.onclick = () => send({ do: 'go', step: Number(step.dataset.step) });
$('new').onclick = () => {
  if (!send({ do: 'tab', action: 'new' })) return;
  address.value = '';
  address.focus();
};
