// The list of a <select>.

/** @import {SelectOption, SelectPrompt} from './types' */
import { create } from './dom.js';
import { isPhone } from './keyboard.js';

const FILTERED_FROM = 12;

const folded = (/** @type {string} */ text) => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

/**
 * Its buttons submit the form that it is put in.
 * @type {(prompt: SelectPrompt, choose: (option: SelectOption) => void) => HTMLElement[]}
 */
export function optionList({ options }, choose) {
  const list = create('div', { className: 'options', role: 'group', ariaLabel: 'Options' });
  const filter = create('input', { type: 'search', ariaLabel: 'Filter the options', placeholder: 'Filter' });
  const hasFilter = options.length >= FILTERED_FROM;

  function render() {
    const shown = options.filter(({ label }) => folded(label).includes(folded(filter.value.trim())));
    const rows = shown.flatMap((option, at) => {
      const { label, group, selected, disabled } = option;
      const button = create('button', { disabled, onclick: () => choose(option) }, label || '(empty)');
      Object.assign(button, { ariaCurrent: String(selected), autofocus: selected && (isPhone || !hasFilter) });
      return group && group !== shown[at - 1]?.group ? [create('h3', {}, group), button] : [button];
    });
    list.replaceChildren(...(rows.length ? rows : [create('p', { className: 'muted' }, 'Nothing matches.')]));
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    const buttons = [...list.querySelectorAll('button')].filter((button) => !button.disabled);
    const at = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const to = { ArrowDown: at + 1, ArrowUp: at - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    (buttons[to] ?? (to < 0 && hasFilter ? filter : null))?.focus();
  }

  filter.oninput = render;
  filter.onkeydown = list.onkeydown = move;
  render();
  return hasFilter ? [filter, list] : [list];
}
