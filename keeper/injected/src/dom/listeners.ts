// Event listeners, which only the driver can see, and boxes that scroll.

import type { DomElement, Style } from '../base/types';

export const listeners = new WeakMap<DomElement, string[]>();

export const listensTo = (element: DomElement, types: RegExp) =>
  !!listeners.get(element)?.some((type) => types.test(type));
export const isListening = (element: DomElement) => listensTo(element, /^(?!wheel)/) || element.hasAttribute('onclick');

export const isScroller = (element: DomElement, style: Style) =>
  element !== document.body &&
  element !== document.documentElement &&
  ((/auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 1) ||
    (/auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth + 1));

export const scrollsItself = (element: DomElement, style: Style) =>
  style.overflowY !== 'visible' &&
  (isScroller(element, style) ||
    (listensTo(element, /wheel/) && element !== document.body && element !== document.documentElement));
