// What waits for a person. Approvals come first, since they expire soonest.

/** @import { Approval, Child, Handoff, Overview, Profile, Schedule, Site, VNode } from './types.js' */
import * as actions from './actions.js';
import { h } from './dom.js';
import { hostOf, unambiguous } from './format.js';
import { verdictOf } from './logins.js';
import { state } from './state.js';
import {
  button,
  facts,
  picture,
  reportLink,
  section,
  shortList,
  status,
  time,
  toggleExpanded,
  withCode,
} from './widgets.js';

const PRIMARY = { look: 'primary' };
const QUIET = { look: 'quiet' };

/** @type {(key: string, badge: VNode, title: Child, body: Child, buttons: Child) => VNode} */
const item = (key, badge, title, body, buttons) =>
  h(
    'li.need',
    { key },
    h('div.kind', {}, badge),
    h('div.what', {}, h('h3', {}, title), body),
    h('div.actions', {}, buttons),
  );

/** @param {Approval} approval */
function approvalItem(approval) {
  const { id, profile, method, url, fields, cause, owner } = approval;
  const subject = `${method} from ${profile}, ${id}`;
  const disabled = state.approvalsMoved;
  const jpeg = state.screenshots.get(id);
  const isLarge = state.expanded.has(id);
  const pairs = fields.map(({ name, value }) => [h('dt', {}, unambiguous(name)), h('dd', {}, unambiguous(value))]);
  const request = h(
    'div.request',
    {},
    h('p', {}, h('strong', {}, method), ' ', unambiguous(url)),
    pairs.length > 0 && h('dl', {}, pairs),
  );
  const zoom = { type: 'button', title: 'Enlarge', 'aria-pressed': String(isLarge), onclick: () => toggleExpanded(id) };
  const shot = h('button.shot', zoom, jpeg && picture(jpeg, `The page of ${profile}`));
  return item(
    id,
    h('span.badge.warn', {}, 'Approval'),
    `${profile} wants to send a request to ${hostOf(url)}`,
    [
      facts(
        cause ? h('code', {}, unambiguous(cause)) : 'From the page itself, or a bridge client',
        owner && `by ${owner}`,
        ['expires ', time(approval.expires)],
      ),
      h('div', { class: isLarge ? 'evidence large' : 'evidence' }, request, jpeg && shot),
      approval.truncated && h('p.caution', {}, 'It sends more than is shown here.'),
    ],
    [
      button('Deny', subject, actions.deny(approval), { disabled }),
      button('Approve', subject, actions.approve(approval), { ...PRIMARY, disabled }),
    ],
  );
}

/** @type {(profile: Profile, handoff: Handoff) => VNode} */
function handoffItem(profile, { note, owner, pauses, expires }) {
  const name = profile.profile;
  const isOurs = owner === 'dashboard';
  return item(
    `handoff ${name}`,
    h('span.badge.info', {}, 'Handoff'),
    isOurs ? `You have taken over ${name}` : `${name} is waiting for a person`,
    [
      note && h('p.note', { tabindex: 0 }, note),
      facts(owner && !isOurs && `Asked by ${owner}`, pauses && 'Agents are paused', ['Expires ', time(expires)]),
    ],
    [
      button('Mark as done', name, actions.endHandoff(profile), QUIET),
      button('Open live view', name, actions.liveView(profile, false), PRIMARY),
    ],
  );
}

/** @type {(profile: Profile, site: Site) => VNode} */
function loginItem(profile, site) {
  const [name, host] = [profile.profile, hostOf(site.url)];
  const subject = `${name} on ${host}`;
  const isChallenge = site.verdict === 'challenged';
  const canSignIn = profile.hasVault && !isChallenge;
  return item(
    `login ${subject}`,
    h('span.badge.bad', {}, 'Login'),
    isChallenge ? `${host} is challenging ${name}` : `${name} is signed out of ${host}`,
    facts(site.at && ['Checked ', time(site.at)]),
    [
      button('Check again', subject, actions.check(profile, site), QUIET),
      button('Sign in by hand', subject, actions.signInByHand(profile, site), canSignIn ? {} : PRIMARY),
      canSignIn && button('Sign in', subject, actions.signIn(profile, site), PRIMARY),
    ],
  );
}

/** @param {Schedule} schedule */
function scheduleItem(schedule) {
  const { name, damaged, failures = 0, error, hint, workflow, stamp, running } = schedule;
  const subject = `failing schedule ${name}`;
  return item(
    `schedule ${name}`,
    h('span.badge.bad', {}, 'Schedule'),
    damaged
      ? `${name} cannot be read`
      : failures > 1
        ? `${name} has failed ${failures} times in a row`
        : `${name} failed`,
    [
      h('p.note', { tabindex: 0 }, error, hint && [' ', h('span.muted', {}, withCode(hint))]),
      !damaged && facts(schedule.profile, schedule.lastRun && time(schedule.lastRun), running && 'running again'),
    ],
    !damaged && [
      workflow && stamp && reportLink(workflow, stamp),
      button('Pause', subject, actions.togglePause(schedule), QUIET),
      button('Run now', subject, actions.runNow(schedule), { disabled: running }),
    ],
  );
}

/** @type {(overview: Overview) => VNode[]} */
export const needs = ({ approvals, profiles, schedules }) => [
  ...approvals.map(approvalItem),
  ...profiles.flatMap((profile) => (profile.handoff ? [handoffItem(profile, profile.handoff)] : [])),
  ...profiles.flatMap((profile) =>
    profile.sites.filter((site) => verdictOf(site).needsPerson).map((site) => loginItem(profile, site)),
  ),
  ...schedules.filter((each) => each.damaged || (each.lastOk === false && !each.paused)).map(scheduleItem),
];

/** @param {VNode[]} items */
export const needsYouSection = (items) =>
  section(
    'needs-you',
    'Needs you',
    null,
    shortList('ul.panel', 'items', items, 8, (each) => each),
    !items.length && h('p.panel.empty', {}, status('good', 'Nothing needs you right now.')),
  );
