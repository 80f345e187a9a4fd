// The socket to the keeper. It notices a stall, takes no input meanwhile, and reconnects while the link is valid.

/** @import {Command, Events} from './types' */

const STALL_MS = 2300; // The keeper beats every 400 ms.
const GIVE_UP_MS = 8000; // On this socket. A large picture on a slow link gets that long.
const RETRY_MS = 1000;
const link = location.pathname.replace(/\/$/, '');
const viewer = crypto.getRandomValues(new Uint32Array(2)).join('-');
const events = new EventTarget();

/** @type {WebSocket | null} */
let socket = null;
/** @type {Map<number, {resolve: (answer: string) => void, reject: (error: Error) => void}>} */
const calls = new Map();
let nextCall = 1;
let beat = 0; // The keeper's clock. It refuses input that carries an old reading.
let expires = Infinity;
let isLive = false;
let hasEnded = false;
let stallTimer = 0;
let retryTimer = 0;

/** @type {<Name extends keyof Events>(name: Name, listener: (detail: Events[Name]) => void) => void} */
export const on = (name, listener) =>
  events.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));

/** @type {<Name extends keyof Events>(name: Name, detail: Events[Name]) => void} */
const emit = (name, detail) => void events.dispatchEvent(new CustomEvent(name, { detail }));

/**
 * Returns whether it went out. A release always does, or its key would stay down.
 * @param {Command} command
 */
export function send(command) {
  const goes = socket?.readyState === WebSocket.OPEN && (isLive || command.down === false);
  if (goes) socket?.send(JSON.stringify({ ...command, beat }));
  return goes;
}

/** @type {(command: Command) => Promise<string>} */
export const call = (command) =>
  new Promise((resolve, reject) => {
    if (send({ ...command, call: nextCall })) calls.set(nextCall++, { resolve, reject });
    else reject(new Error('There is no connection. Try again when it is back.'));
  });

/** @param {boolean} live */
function setLive(live) {
  if (live !== isLive || !live) emit('live', (isLive = live));
}

/** @param {Events['ended']} ending */
function end(ending) {
  hasEnded = true;
  drop();
  emit('ended', ending);
}

function drop() {
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = null;
  clearTimeout(stallTimer);
  clearTimeout(retryTimer);
  for (const { reject } of calls.values()) reject(new Error('The connection was lost. Try again.'));
  calls.clear();
}

function expectBeat() {
  clearTimeout(stallTimer);
  clearTimeout(retryTimer);
  stallTimer = setTimeout(setLive, STALL_MS, false);
  retryTimer = setTimeout(reconnect, GIVE_UP_MS);
}

/** @param {Blob | string} data */
function receive(data) {
  if (data instanceof Blob) return emit('picture', data);
  const message = JSON.parse(data);
  if (message.beat) {
    const isFirst = !beat;
    beat = message.beat;
    expectBeat();
    setLive(true);
    if (isFirst) emit('open', undefined);
  }
  if (message.state) {
    expires = Date.now() + message.state.minutesLeft * 60_000;
    emit('state', message.state);
  }
  if (message.copied) emit('copied', message.copied);
  if (message.ended) end(message.ending);
  const waiting = calls.get(message.answers);
  calls.delete(message.answers);
  if (!message.error) waiting?.resolve(message.answer);
  else if (waiting) waiting.reject(new Error(message.error));
  else emit('error', message.error);
}

export function connect() {
  drop();
  beat = 0;
  socket = new WebSocket(`${location.origin.replace('http', 'ws')}${link}/socket?viewer=${viewer}`);
  socket.onmessage = ({ data }) => receive(data);
  socket.onclose = reconnect;
  expectBeat();
}

// A socket that is refused does not say why, so the link itself is asked whether it has ended.
async function reconnect() {
  drop();
  setLive(false);
  const request = { headers: { Accept: 'application/json' }, signal: AbortSignal.timeout(STALL_MS) };
  const answer = await fetch(link, request).catch(() => null);
  const refusal = answer?.status === 401 && (await answer.json().catch(() => null));
  if (hasEnded) return;
  if (refusal?.ending) end(refusal.ending);
  else if (!answer?.ok && Date.now() > expires)
    end({ tone: 'warn', title: 'Time is up', advice: 'The connection did not come back before this link expired.' });
  else retryTimer = setTimeout(connect, RETRY_MS);
}
