// Event listeners, which only the driver can see, and boxes that scroll.

export const listeners = new WeakMap();

export const listensTo = (element, types) => !!listeners.get(element)?.some((type) => types.test(type));
export const isListening = (element) => listensTo(element, /^(?!wheel)/) || element.hasAttribute('onclick');

export const isScroller = (element, style) =>
  element !== document.body && element !== document.documentElement &&
  ((/auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 1) ||
    (/auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth + 1));

export const scrollsItself = (element, style) => style.overflowY !== 'visible' &&
  (isScroller(element, style) || (listensTo(element, /wheel/) && element !== document.body && element !== document.documentElement));
