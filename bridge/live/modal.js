// A question in a <dialog>, which keeps the focus inside it and closes on Escape.

import { create, showError } from './dom.js';
import { focusPage } from './keyboard.js';

/**
 * @typedef {object} Modal
 * @property {string} title
 * @property {HTMLElement[]} body
 * @property {string} [accept] The label of the button that accepts. With none, the body has its own.
 * @property {string | null} [cancel]
 * @property {() => unknown} [onAccept] If it fails, the question stays open and says why.
 * @property {() => unknown} [onCancel]
 */

let count = 0;

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const labelled = (label, control) => create('label', { className: 'field' }, label, control);

/**
 * Returns how to close it without an answer.
 * @param {Modal} modal
 */
export function openModal({ title, body, accept, cancel = 'Cancel', onAccept, onCancel }) {
  const heading = create('h2', { id: `modal-${++count}` }, title);
  const problem = create('p', { className: 'banner bad', role: 'alert', hidden: true });
  const accepting = create('button', { className: 'primary' }, accept ?? '');
  const cancelling = create('button', { type: 'button', onclick: () => answer(onCancel) }, cancel ?? '');
  const buttons = [...(cancel ? [cancelling] : []), ...(accept ? [accepting] : [])];
  const form = create('form', { className: 'card' }, heading, ...body, problem);
  form.append(create('div', { className: 'actions' }, ...buttons));
  const dialog = create('dialog', {}, form);
  dialog.setAttribute('aria-labelledby', heading.id);

  function close() {
    if (!dialog.isConnected) return;
    dialog.onclose = null;
    dialog.close();
    dialog.remove();
    focusPage();
  }

  /** @param {(() => unknown) | undefined} work */
  async function answer(work) {
    accepting.disabled = true;
    try {
      await work?.();
      close();
    } catch (error) {
      if (!dialog.isConnected) return showError(error);
      Object.assign(problem, { hidden: false, textContent: /** @type {Error} */ (error).message });
      if (!dialog.open) dialog.showModal();
    } finally {
      accepting.disabled = false;
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    answer(onAccept);
  };
  dialog.onclose = () => answer(onCancel);
  document.body.append(dialog);
  dialog.showModal();
  const first = form.querySelector('[autofocus]') ?? form.querySelector('input, textarea, .primary');
  /** @type {HTMLElement | null} */ (first)?.focus();
  return close;
}
