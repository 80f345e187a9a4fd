// The page as a whole.

/** @import { Overview, Problem } from './types.js' */
import { activitySection } from './activity.js';
import { h, patch } from './dom.js';
import { number } from './format.js';
import { jobsSection } from './jobs.js';
import { needs, needsYouSection } from './needs-you.js';
import { startPolling } from './polling.js';
import { profilesSection } from './profiles.js';
import { changed, events, state } from './state.js';
import { welcome } from './welcome.js';
import { withCode } from './widgets.js';

const isEmpty = (/** @type {Overview} */ { profiles, schedules, maps, runs }) =>
  ![profiles, schedules, maps, runs].some((list) => list.length);

/** @type {(overview: Overview, waiting: number) => import('./types.js').VNode} */
const navigation = ({ profiles }, waiting) =>
  h(
    'nav',
    {},
    h('a', { href: '#needs-you' }, 'Needs you', waiting > 0 && h('span.badge.warn', {}, number(waiting))),
    h('a', { href: '#profiles' }, 'Profiles', h('span.badge', {}, number(profiles.length))),
    h('a', { href: '#jobs' }, 'Jobs'),
    h('a', { href: '#activity' }, 'Activity'),
  );

const problemText = (/** @type {Problem} */ { error, hint }) => h('p', {}, error, ' ', withCode(hint ?? ''));

function dismiss() {
  state.failure = null;
  changed();
}

const messages = ({ failure, toast } = state) =>
  h(
    'div.messages',
    { key: 'messages' },
    h(
      'div',
      { role: 'alert' },
      failure &&
        h(
          'div.banner.bad',
          {},
          h('div', {}, h('strong', {}, failure.title), problemText(failure)),
          h('button', { type: 'button', onclick: dismiss }, 'Dismiss'),
        ),
    ),
    h('div', { role: 'status' }, toast && h('p.toast', {}, toast)),
  );

function render() {
  const { overview, outage } = state;
  const shown = overview && !isEmpty(overview) ? overview : null;
  const items = shown ? needs(shown) : [];
  document.title = `${items.length ? `(${items.length}) ` : ''}cloakctl${overview ? ` on ${overview.host}` : ''}`;
  const header = h(
    'header',
    {},
    h(
      'div.bar',
      {},
      h('h1', {}, 'cloakctl ', h('span.muted', {}, overview?.host)),
      shown && navigation(shown, items.length),
    ),
    h('div', { key: 'outage', role: 'alert' }, outage && h('div.banner.warn', {}, problemText(outage))),
  );
  const parts = shown && [needsYouSection(items), profilesSection(shown), jobsSection(shown), activitySection(shown)];
  patch(/** @type {HTMLElement} */ (document.getElementById('app')), [
    header,
    h('main', {}, parts || (overview && welcome()), messages()),
  ]);
}

events.addEventListener('change', render);
render();
startPolling();
