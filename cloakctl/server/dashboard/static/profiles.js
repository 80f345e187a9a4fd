// Running profiles as cards with a thumbnail, and the others as rows.

/** @import { Overview, Profile, Site } from './types.js' */
import * as actions from './actions.js';
import { h, memo } from './dom.js';
import { counted, fullTime, hostOf, number } from './format.js';
import { verdictOf } from './logins.js';
import { changed, state } from './state.js';
import { button, emptyNote, facts, picture, section, shortList, status, time, withCode } from './widgets.js';

const QUIET = { look: 'quiet' };
/** @type {Record<string, [tone: string, label: string]>} */
const STATES = {
  live: ['good', 'Running'],
  unresponsive: ['bad', 'Not answering'],
  asleep: ['info', 'Asleep'],
  crashed: ['warn', 'Crashed'],
  closed: ['plain', 'Closed'],
  damaged: ['bad', 'Damaged'],
};

/** @param {string} name */
function stateBadge(name) {
  const [tone, label] = STATES[name] ?? ['plain', name];
  return h(`span.badge.${tone}`, {}, label);
}

/** @param {Site} site */
function siteLine(site) {
  const { tone, label } = verdictOf(site);
  const title = site.at && `Checked ${fullTime(site.at)}`;
  return h('li', { title }, status(tone, hostOf(site.url), ' ', h('span.muted', {}, label)));
}

const logins = (/** @type {Profile} */ { sites, problem }) => [
  sites.length > 0 && h('ul.sites', {}, sites.map(siteLine)),
  problem && h('p.caution', {}, problem.error, ' ', withCode(problem.hint ?? '')),
];

const ownersOf = (/** @type {Profile} */ { owners }) => owners.length > 0 && `in use by ${owners.join(', ')}`;

/** @param {Profile} profile */
function card(profile) {
  const name = profile.profile;
  const { jpeg, memoryMB, unresponsive } = state.previews.get(name) ?? {};
  return h(
    'li.profile',
    { key: name, 'data-preview': name },
    h('div.thumbnail', {}, jpeg ? picture(jpeg, `What ${name} shows`) : jpeg === null && 'No page to show'),
    h(
      'div.about',
      {},
      h('div.title', {}, h('h3', {}, name), stateBadge(unresponsive ? 'unresponsive' : 'live')),
      facts(counted(profile.tabs ?? 0, 'tab'), !!memoryMB && `${number(memoryMB)} MB`, ownersOf(profile)),
      logins(profile),
    ),
    h(
      'div.actions',
      {},
      button('Watch', name, actions.liveView(profile, true)),
      button('Take over', name, actions.liveView(profile, false)),
      button('Close', name, actions.close(profile), QUIET),
    ),
  );
}

/** @param {Profile} profile */
function row(profile) {
  const { profile: name, lastUsed } = profile;
  return h(
    'li.row',
    { key: name },
    h('div.name', {}, h('h3', {}, name), facts(lastUsed ? ['Used ', time(lastUsed)] : 'Never used', ownersOf(profile))),
    h('div.state', {}, stateBadge(profile.state)),
    h('div.detail', {}, logins(profile)),
    h(
      'div.actions',
      {},
      profile.state !== 'closed' && button('Close', name, actions.close(profile), QUIET),
      profile.state !== 'damaged' && button('Open', name, actions.open(profile)),
    ),
  );
}

// There may be hundreds. A row also shows which actions are under way, and how many minutes ago it was used.
const memoRow = memo(row, (each) => [each.profile, each, [...state.pending], !state.outage, (Date.now() / 60_000) | 0]);

/** @param {Profile} profile */
function matchesFilter({ profile, state: condition, owners, sites }) {
  const logins = sites.map((site) => `${hostOf(site.url)} ${verdictOf(site).label}`);
  const text = [profile, STATES[condition]?.[1], ...owners, ...logins].join(' ').toLowerCase();
  return state.profileFilter.split(' ').every((word) => text.includes(word));
}

/** @param {Event} event */
function setFilter({ target }) {
  state.profileFilter = /** @type {HTMLInputElement} */ (target).value.toLowerCase();
  changed();
}

/** @param {Overview} overview */
export function profilesSection({ profiles }) {
  const found = state.profileFilter ? profiles.filter(matchesFilter) : profiles;
  const running = found.filter((each) => each.state === 'live');
  const others = found.filter((each) => each.state !== 'live');
  others.sort((a, b) => Number(a.state === 'closed') - Number(b.state === 'closed'));
  const filter = { type: 'search', placeholder: 'Name, site, owner or state', 'aria-label': 'Filter profiles' };
  const none = profiles.length
    ? 'No profile matches.'
    : 'No profiles yet. Make one with `cloakctl open work --create`.';
  return section(
    'profiles',
    'Profiles',
    h('input', { ...filter, oninput: setFilter }),
    shortList('ul.cards', 'running profiles', running, 24, card),
    shortList('ul.panel', 'stopped profiles', others, 8, memoRow),
    !found.length && emptyNote(none),
  );
}
