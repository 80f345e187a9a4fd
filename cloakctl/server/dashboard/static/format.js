// Numbers, times and URLs in words.

import { state } from './state.js';

const relative = new Intl.RelativeTimeFormat('en', { style: 'short' });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
];

/** By the server's clock. @param {string} timestamp */
export function fromNow(timestamp) {
  const seconds = (Date.parse(timestamp) - Date.now() - state.clockOffsetMs) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size - 0.5) ?? [];
  if (unit && size) return relative.format(Math.round(seconds / size), unit).replace('.', '');
  return seconds > 2 ? 'in under a minute' : 'just now';
}

export const fullTime = (/** @type {string} */ timestamp) =>
  Number.isNaN(Date.parse(timestamp)) ? timestamp : absolute.format(new Date(timestamp));

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  return ms < 90_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

export const number = (/** @type {number} */ value) => value.toLocaleString('en');

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export const hostOf = (/** @type {string} */ url) => (URL.canParse(url) ? new URL(url).host : url);

/** Control characters are spelled out, so that a page can neither hide nor reorder what it sends. */
export const unambiguous = (/** @type {string} */ text) =>
  text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
