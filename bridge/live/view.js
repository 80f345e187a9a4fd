// The live view's page. Whatever comes from the browser's pages is shown as text, never as markup.
'use strict';

/** @typedef {{id: string, title: string, url: string}} Tab */
/** @typedef {{type: string, message: string, defaultValue?: string}} Dialog */
/**
 * @typedef {object} State
 * @property {string} profile
 * @property {string} note
 * @property {number} minutesLeft
 * @property {Tab[]} tabs
 * @property {string | null} shown
 * @property {string} url
 * @property {boolean} loading
 * @property {Dialog | null} dialog
 */

const $ = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ ($('screen'));
const keys = /** @type {HTMLTextAreaElement} */ ($('keys'));
const address = /** @type {HTMLInputElement} */ ($('address'));
const reply = /** @type {HTMLInputElement} */ ($('reply'));
/** @type {Record<string, [verdict: string, advice: string]>} */
const ENDINGS = {
  done: ['All done', 'The login is saved and agents can carry on. You can close this page.'],
  matched: [
    'That did it',
    'The page that was waited for has appeared, so agents can carry on. You can close this page.',
  ],
  expired: ['Time is up', 'This link has expired. Run “cloakctl handoff” for a new one.'],
  lost: ['The connection has ended', 'Check your ssh tunnel and reload, or run “cloakctl handoff” for a new link.'],
};
const LINE_PIXELS = 32;
const RETRIES = 5;
/** @type {Set<string>} */
const held = new Set();
/** @type {WebSocket} */
let socket;
/** @type {State} */
let state;
let toastTimer = 0;
let retries = 0;

const send = (/** @type {{do: string, [detail: string]: unknown}} */ command) =>
  socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(command));

function connect() {
  socket = new WebSocket(`ws://${location.host}${location.pathname.replace(/\/$/, '')}/socket`);
  socket.onmessage = ({ data }) => {
    retries = 0;
    if (data instanceof Blob) return draw(data);
    const message = JSON.parse(data);
    if (message.state) render(message.state);
    if (message.error) toast(message.error);
    if (message.ended) end(message.ended);
  };
  socket.onclose = () => {
    $('light').classList.remove('on');
    if (!$('ending').hidden) return;
    $('note').textContent = 'Reconnecting…';
    if (retries++ < RETRIES) setTimeout(connect, 1000);
    else end('lost');
  };
}

let drawing = Promise.resolve(); // Pictures decode at their own pace, and must still land in order.
/** @param {Blob} jpeg */
function draw(jpeg) {
  drawing = drawing
    .then(() => createImageBitmap(jpeg))
    .then((picture) => {
      if (canvas.width !== picture.width || canvas.height !== picture.height)
        [canvas.width, canvas.height] = [picture.width, picture.height];
      canvas.getContext('2d')?.drawImage(picture, 0, 0);
      canvas.dataset.pictures = String(Number(canvas.dataset.pictures ?? 0) + 1);
      picture.close();
    })
    .catch(() => {});
}

/** @type {(className: string, text: string, label: string, onclick: () => void) => HTMLButtonElement} */
function button(className, text, label, onclick) {
  const made = Object.assign(document.createElement('button'), { className, textContent: text, title: label, onclick });
  made.setAttribute('aria-label', label);
  return made;
}

/** @param {Tab} tab */
function tabOf({ id, title, url }) {
  const name = title && title !== 'about:blank' ? title : url === 'about:blank' ? 'New tab' : url;
  const pick = button('', name, name, () => {
    send({ do: 'tab', action: 'pick', id });
    keys.focus();
  });
  pick.setAttribute('role', 'tab');
  pick.setAttribute('aria-selected', String(id === state.shown));
  const tab = Object.assign(document.createElement('div'), { className: id === state.shown ? 'tab shown' : 'tab' });
  tab.append(
    pick,
    button('icon', '×', `Close ${name}`, () => send({ do: 'tab', action: 'close', id })),
  );
  return tab;
}

/** @param {State} next */
function render(next) {
  const before = state;
  state = next;
  document.title = `${state.profile} · cloakctl handoff`;
  $('light').classList.add('on');
  $('profile').textContent = state.profile;
  $('note').textContent = state.note || 'Agents are paused until you press Done.';
  $('left').textContent = `${state.minutesLeft} min left`;
  $('reload').classList.toggle('busy', state.loading);
  const strip = (/** @type {State | undefined} */ one) => JSON.stringify([one?.tabs, one?.shown]);
  if (strip(before) !== strip(state)) $('tabs').replaceChildren(...state.tabs.map(tabOf));
  if (document.activeElement !== address) showAddress();
  ask(state.dialog, before?.dialog);
}

const showAddress = () => (address.value = state.url === 'about:blank' ? '' : state.url);

/** @type {(dialog: Dialog | null, before?: Dialog | null) => void} */
function ask(dialog, before) {
  $('asking').hidden = !dialog;
  if (!dialog || JSON.stringify(dialog) === JSON.stringify(before)) return;
  $('question').textContent =
    dialog.type === 'beforeunload' ? 'Leave this page? Changes may not be saved.' : dialog.message;
  reply.hidden = dialog.type !== 'prompt';
  reply.value = dialog.defaultValue ?? '';
  $('dismiss').hidden = dialog.type === 'alert';
  $(dialog.type === 'prompt' ? 'reply' : 'accept').focus();
}

/** @param {boolean} accept */
function answer(accept) {
  send({ do: 'answer', accept, text: reply.value });
  keys.focus();
}

/** @param {string} text */
function toast(text) {
  Object.assign($('toast'), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($('toast').hidden = true), 6000);
}

/** @param {string} reason */
function end(reason) {
  [$('verdict').textContent, $('advice').textContent] = ENDINGS[reason] ?? ENDINGS.lost;
  $('ending').hidden = false;
  for (const part of document.querySelectorAll('header, main')) part.toggleAttribute('inert', true);
}

/** @param {MouseEvent} event */
function pointOf(event) {
  const box = canvas.getBoundingClientRect();
  const within = (/** @type {number} */ value) => Math.min(Math.max(value, 0), 0.9999);
  return { x: within((event.clientX - box.left) / box.width), y: within((event.clientY - box.top) / box.height) };
}

/** @type {Set<number>} */
const pressed = new Set();
canvas.addEventListener('mousedown', (event) => {
  event.preventDefault();
  keys.focus({ preventScroll: true });
  pressed.add(event.button);
  send({ do: 'pointer', ...pointOf(event), button: event.button, down: true, count: event.detail || 1 });
});
// On the window, so that a drag may leave the picture.
addEventListener('mouseup', (event) => {
  if (pressed.delete(event.button))
    send({ do: 'pointer', ...pointOf(event), button: event.button, down: false, count: event.detail || 1 });
});
addEventListener('mousemove', (event) => {
  if (pressed.size || event.target === canvas) send({ do: 'pointer', ...pointOf(event) });
});
canvas.addEventListener('contextmenu', (event) => event.preventDefault());
canvas.addEventListener(
  'wheel',
  (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    send({ do: 'wheel', ...pointOf(event), dx: event.deltaX * unit, dy: event.deltaY * unit });
  },
  { passive: false },
);

// Command on a Mac does what Control does on the server.
const keyOf = (/** @type {KeyboardEvent} */ event) => (event.key === 'Meta' ? 'Control' : event.key);

function release() {
  for (const key of held) send({ do: 'key', key, down: false });
  held.clear();
}

keys.addEventListener('keydown', (event) => {
  const shortcut = event.ctrlKey || event.metaKey;
  const pastes = (shortcut && event.key.toLowerCase() === 'v') || (event.shiftKey && event.key === 'Insert');
  // Dead keys, AltGr, Option and input methods make their text in the field, which is sent from there.
  const composes =
    event.isComposing ||
    /^(Dead|Process|Unidentified|AltGraph)$/.test(event.key) ||
    (event.key.length === 1 && (event.getModifierState('AltGraph') || (event.altKey && !/[a-z\d]/i.test(event.key))));
  if (pastes || composes) return;
  event.preventDefault();
  held.add(keyOf(event));
  send({ do: 'key', key: keyOf(event), down: true });
});
keys.addEventListener('keyup', (event) => {
  if (held.delete(keyOf(event))) send({ do: 'key', key: keyOf(event), down: false });
  if (event.key === 'Meta') release(); // A Mac sends no keyup for what was pressed with Command.
});
keys.addEventListener('blur', release);

/** @param {Event & {isComposing?: boolean}} event */
function flushText(event) {
  if (event.isComposing || !keys.value) return;
  send({ do: 'paste', text: keys.value });
  keys.value = '';
}
keys.addEventListener('input', flushText);
keys.addEventListener('compositionend', flushText);
keys.addEventListener('paste', (event) => {
  event.preventDefault();
  send({ do: 'paste', text: event.clipboardData?.getData('text/plain') });
});

$('bar').addEventListener('submit', (event) => {
  event.preventDefault();
  if (address.value.trim()) send({ do: 'go', url: address.value });
  keys.focus();
});
address.addEventListener('focus', () => address.select());
address.addEventListener('keydown', (event) => {
  if (event.key !== 'Escape') return;
  showAddress();
  keys.focus();
});
for (const step of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-step]')))
  step.onclick = () => send({ do: 'go', step: Number(step.dataset.step) });
$('new').onclick = () => {
  send({ do: 'tab', action: 'new' });
  address.value = '';
  address.focus();
};
$('dialog').onsubmit = (event) => {
  event.preventDefault();
  answer(true);
};
$('dismiss').onclick = () => answer(false);
$('done').onclick = () => send({ do: 'done' });

connect();
keys.focus();
