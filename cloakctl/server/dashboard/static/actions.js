// What the buttons do. Each is one verb, or a few in a row, and may return a sentence that says it is done.

/** @import { Approval, Profile, Schedule, Site } from './types.js' */
import { CallError, call, problemOf } from './api.js';
import { hostOf } from './format.js';
import { refreshActivity, refreshOverview } from './polling.js';
import { changed, events, state } from './state.js';

/** @typedef {() => Promise<string | undefined>} Action */

const TOAST_MS = 4000;
const RUN_START_MS = 3000;
let toastTimer = 0;

/** @type {(title: string, action: Action) => Promise<void>} */
export async function perform(title, action) {
  if (state.pending.has(title)) return;
  state.pending.add(title);
  state.failure = null;
  changed();
  try {
    state.toast = (await action()) ?? '';
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => {
      state.toast = '';
      changed();
    }, TOAST_MS);
  } catch (error) {
    state.failure = { title, ...problemOf(error) };
  }
  changed();
  await refreshOverview();
  state.pending.delete(title);
  changed();
  refreshActivity();
}

/** @type {(approval: Approval) => Action} */
export const approve =
  ({ id }) =>
  () =>
    call('approvals approve', { id }).then(() => 'Approved.');

/** @type {(approval: Approval) => Action} */
export const deny =
  ({ id }) =>
  () =>
    call('approvals deny', { id }).then(() => 'Denied. The request was not sent.');

/** @type {(profile: Profile) => Action} */
export const open =
  ({ profile }) =>
  () =>
    call('open', { profile }).then(() => `${profile} is running.`);

/** @type {(profile: Profile) => Action} */
export const close =
  ({ profile, owners, handoff }) =>
  async () => {
    const users = [...owners, ...(handoff ? ['a handoff'] : [])];
    if (users.length && !confirm(`${profile} is in use by ${users.join(', ')}. Close it and its tabs?`)) return;
    await call('close', { profile, force: !!handoff });
    return `${profile} is closed. Its login is kept.`;
  };

/** @param {Profile} profile */
async function ensureRunning({ profile, state }) {
  if (state !== 'live') await call('open', { profile });
}

/**
 * The tab is opened first, since a popup blocker allows that only during the click.
 * @param {Profile} profile
 * @param {() => Promise<string>} link Gives the view's path.
 */
async function showLiveView(profile, link) {
  const tab = window.open('', '_blank');
  if (!tab) throw new CallError({ error: 'The browser blocked the new tab.', hint: 'Allow pop-ups for this page.' });
  tab.opener = null;
  tab.document.body.textContent = `Opening ${profile.profile}…`;
  try {
    await ensureRunning(profile);
    tab.location.replace(`${location.origin}/live/${profile.profile}${await link()}`);
  } catch (error) {
    tab.close();
    throw error;
  }
  return undefined;
}

/** @type {(args: Record<string, unknown>) => Promise<string>} */
async function beginHandoff(args) {
  const { url, localUrl } = await call('handoff', args);
  return new URL(localUrl ?? url).pathname;
}

/** @type {(profile: Profile, watch: boolean) => Action} */
export const liveView = (profile, watch) => () =>
  showLiveView(profile, async () => {
    if (profile.handoff && !watch) return profile.handoff.path; // Asking again would change what it waits for.
    return beginHandoff({ profile: profile.profile, watch, tab: state.previews.get(profile.profile)?.tab });
  });

/** @type {(profile: Profile) => Action} */
export const endHandoff =
  ({ profile }) =>
  () =>
    call('handoff', { profile, done: true }).then(() => `Agents can use ${profile} again.`);

/** @type {(profile: Profile, site: Site) => Action} */
export const signIn = (profile, site) => async () => {
  await ensureRunning(profile);
  await call('login', { profile: profile.profile, url: site.url });
  return `${profile.profile} is signed in to ${hostOf(site.url)}.`;
};

/** @type {(profile: Profile, site: Site) => Action} */
export const check = (profile, site) => async () => {
  await ensureRunning(profile);
  const expected = { expect_text: site.text, expect_selector: site.selector, expect_cookie: site.cookie };
  const { healthy, reason } = await call('validate', { profile: profile.profile, url: site.url, ...expected });
  if (!healthy) throw new CallError({ error: `${profile.profile} is not signed in. ${reason}` });
  return `${profile.profile} is signed in to ${hostOf(site.url)}.`;
};

/** @type {(profile: Profile, site: Site) => Action} */
export const signInByHand = (profile, site) => async () => {
  const name = profile.profile;
  await showLiveView(profile, async () => {
    const { tab } = await call('tabs', { profile: name, action: 'new', url: site.url });
    return beginHandoff({ profile: name, tab, note: `Sign in to ${hostOf(site.url)}, then press Done.` });
  });
  await refreshOverview();
  afterHandoff(name, (now) => perform(`Check ${name} on ${hostOf(site.url)}`, check(now, site)));
  return undefined;
};

/** @type {(name: string, then: (profile: Profile) => void) => void} */
function afterHandoff(name, then) {
  events.addEventListener('change', function look() {
    const profile = state.overview?.profiles.find((each) => each.profile === name);
    if (profile?.handoff) return;
    events.removeEventListener('change', look);
    if (profile?.state === 'live') then(profile);
  });
}

/** @type {(schedule: Schedule) => Action} */
export const runNow =
  ({ name }) =>
  async () => {
    const signal = AbortSignal.timeout(RUN_START_MS); // A run may take hours, and the overview follows it.
    const ran = await call('schedule run', { name }, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (ran && !ran.ok) throw new CallError({ error: ran.error, hint: ran.hint });
    return ran ? `${name} succeeded.` : undefined;
  };

/** @type {(schedule: Schedule) => Action} */
export const togglePause =
  ({ name, paused }) =>
  () =>
    call(paused ? 'schedule resume' : 'schedule pause', { name }).then(() => undefined);
