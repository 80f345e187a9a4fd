// The audit trail, newest first.

/** @import { Command, Overview } from './types.js' */
import { h } from './dom.js';
import { duration } from './format.js';
import { refreshActivity } from './polling.js';
import { state } from './state.js';
import { emptyNote, section, status, time } from './widgets.js';

const TYPING_MS = 200;
const MAX_COMMANDS = 1000;
let typingTimer = 0;

/** @param {Event} event */
function setFilter({ target }) {
  const { name, type, value, checked } = /** @type {HTMLInputElement} */ (target);
  Object.assign(state.activityFilter, { [name]: type === 'checkbox' ? checked : value.trim() });
  clearTimeout(typingTimer);
  typingTimer = setTimeout(refreshActivity, TYPING_MS);
}

function showOlder() {
  state.activityFilter.limit = Math.min(state.activityFilter.limit * 4, MAX_COMMANDS);
  refreshActivity();
}

/** @type {(names: (string | undefined)[]) => import('./types.js').VNode[]} */
const options = (names) => [...new Set(names)].filter(Boolean).map((name) => h('option', { key: name }, name));

/** @type {(overview: Overview, commands: Command[]) => import('./types.js').VNode} */
function filters({ profiles }, commands) {
  const names = [...profiles.map((each) => each.profile), state.activityFilter.profile];
  const owners = [...profiles.flatMap((each) => each.owners), ...commands.map((each) => each.owner)].sort();
  return h(
    'div.filters',
    { oninput: setFilter },
    h(
      'select',
      { name: 'profile', 'aria-label': 'Profile' },
      h('option', { value: '' }, 'All profiles'),
      options(names),
    ),
    h('input', { name: 'owner', type: 'search', list: 'owners', placeholder: 'Owner', 'aria-label': 'Owner' }),
    h('datalist', { id: 'owners' }, options(owners)),
    h('input', { name: 'query', type: 'search', placeholder: 'Command', 'aria-label': 'Command' }),
    h('label', {}, h('input', { name: 'failed', type: 'checkbox' }), 'Failed'),
  );
}

const line = (/** @type {Command} */ { ts, profile, owner, cmd, rc, ms, code }) =>
  h(
    'tr',
    {},
    h('td.muted', {}, time(ts)),
    h('td', {}, profile),
    h('td.muted', {}, owner),
    h('td.command', {}, cmd),
    h('td', {}, rc ? status('bad', code ?? 'failed') : status('good', 'ok')),
    h('td.muted', {}, duration(ms)),
  );

/** @param {Overview} overview */
export function activitySection(overview) {
  const { commands = [], hasMore = false } = state.activity ?? {};
  const { profile, owner, query, failed, limit } = state.activityFilter;
  const headings = ['When', 'Profile', 'Owner', 'Command', 'Result', 'Took'].map((text) => h('th', {}, text));
  const table = h('table', {}, h('thead', {}, h('tr', {}, headings)), h('tbody', {}, commands.map(line)));
  const none = profile || owner || query || failed ? 'No command matches.' : 'No commands yet.';
  return section(
    'activity',
    'Activity',
    filters(overview, commands),
    commands.length ? h('div.panel', { key: 'table' }, table) : state.activity && emptyNote(none),
    hasMore && limit < MAX_COMMANDS && h('button.quiet.more', { type: 'button', onclick: showOlder }, 'Show older'),
  );
}
