// Whatever comes from the browser's pages is shown as text, never as markup.

export const $ = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function create(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/** @type {(icon: string, label: string, onclick: () => void) => HTMLButtonElement} */
export function iconButton(icon, label, onclick) {
  const [svg, use] = ['svg', 'use'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  use.setAttribute('href', `#i-${icon}`);
  svg.ariaHidden = 'true';
  svg.append(use);
  return create('button', { className: 'icon', type: 'button', title: label, ariaLabel: label, onclick }, svg);
}

/**
 * Hides it when there is no text. The same text is left alone, or a screen reader would repeat it.
 * @type {(element: HTMLElement, text: string) => void}
 */
export function showText(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/**
 * A function that says whether its value differs from the one that it was last given.
 * @returns {(value: unknown) => boolean}
 */
export function changeDetector() {
  /** @type {string | undefined} */
  let last;
  return (value) => last !== (last = JSON.stringify(value ?? null));
}

const TOAST_MS = { toast: 3000, error: 7000 };
const timers = { toast: 0, error: 0 };

/** @type {(text: string, kind?: 'toast' | 'error') => void} */
export function toast(text, kind = 'toast') {
  showText($(kind), text);
  clearTimeout(timers[kind]);
  timers[kind] = setTimeout(showText, TOAST_MS[kind], $(kind), '');
}

export const showError = (/** @type {unknown} */ error) =>
  toast(error instanceof Error ? error.message : String(error), 'error');
