// Keeping `state` fresh. Only the overview is asked for while the page is hidden, for the count in its title.

/** @import { Activity, Overview, Preview } from './types.js' */
import { call, problemOf } from './api.js';
import { changed, state } from './state.js';

const OVERVIEW_MS = 2000;
const HIDDEN_MS = 15_000;
const PREVIEW_MS = 5000;
const GIVE_UP_MS = 20_000;
const SETTLE_MS = 800;
const PREVIEWS_AT_ONCE = 2; // A browser opens six connections to a host, and actions need some.

/** @type {<Result>(verb: string, args?: Record<string, unknown>) => Promise<Result>} */
const read = (verb, args) => call(verb, args, AbortSignal.timeout(GIVE_UP_MS));

/** @param {Element | null} element */
function isNearScreen(element) {
  const box = element?.getBoundingClientRect();
  return !document.hidden && !!box && box.bottom > -200 && box.top < innerHeight + 200;
}

const asked = { overview: 0, activity: 0 }; // An answer that was overtaken is dropped.
let shownOverview = 0;
let settleTimer = 0;

/** A click that was aimed at one approval must not land on another, which has just taken its place. */
function holdApprovalsIfMoved(/** @type {Overview} */ overview) {
  const before = state.overview?.approvals ?? [];
  if (!state.overview || overview.approvals.every(({ id }, index) => id === before[index]?.id)) return;
  state.approvalsMoved = true;
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => {
    state.approvalsMoved = false;
    changed();
  }, SETTLE_MS);
}

export async function refreshOverview() {
  const number = ++asked.overview;
  try {
    /** @type {Overview} */
    const overview = await read('dashboard-overview');
    if (number < shownOverview) return;
    shownOverview = number;
    holdApprovalsIfMoved(overview);
    Object.assign(state, { overview, outage: null, clockOffsetMs: overview.now * 1000 - Date.now() });
    for (const each of overview.profiles) if (each.state !== 'live') state.previews.delete(each.profile);
    refreshScreenshots(overview);
  } catch (error) {
    state.outage = problemOf(error);
  }
  changed();
}

async function refreshScreenshots(/** @type {Overview} */ { approvals }) {
  for (const id of state.screenshots.keys())
    if (!approvals.some((each) => each.id === id)) state.screenshots.delete(id);
  for (const { id, screenshot } of approvals) {
    if (!screenshot || state.screenshots.has(id)) continue;
    state.screenshots.set(id, '');
    /** @type {Preview | null} */
    const answer = await read('dashboard-approval-screenshot', { id }).catch(() => null);
    if (answer?.jpeg) state.screenshots.set(id, answer.jpeg);
    else state.screenshots.delete(id);
    changed();
  }
}

export async function refreshActivity() {
  const number = ++asked.activity;
  const filter = { ...state.activityFilter, profile: state.activityFilter.profile || null };
  /** @type {Activity | null} */
  const activity = await read('dashboard-activity', filter).catch(() => null);
  if (!activity || number < asked.activity) return;
  state.activity = activity;
  changed();
}

/** @type {Map<string, number>} When each profile's preview is next due. */
const previewDue = new Map();
let previewsUnderWay = 0;

function refreshPreviews() {
  if (state.outage) return;
  const dueAt = (/** @type {string} */ profile) => previewDue.get(profile) ?? 0;
  const due = [...document.querySelectorAll('[data-preview]')]
    .filter(isNearScreen)
    .map((card) => card.getAttribute('data-preview') ?? '')
    .filter((profile) => dueAt(profile) <= Date.now())
    .sort((a, b) => dueAt(a) - dueAt(b));
  for (const profile of due.slice(0, PREVIEWS_AT_ONCE - previewsUnderWay)) refreshPreview(profile);
}

async function refreshPreview(/** @type {string} */ profile) {
  previewDue.set(profile, Infinity);
  previewsUnderWay++;
  /** @type {Preview | null} */
  const preview = await read('dashboard-preview', { profile }).catch(() => null);
  previewsUnderWay--;
  previewDue.set(profile, Date.now() + PREVIEW_MS);
  // A busy tab gives no picture, and keeps its last.
  state.previews.set(profile, { ...state.previews.get(profile), unresponsive: false, ...preview });
  changed();
  refreshPreviews();
}

export async function startPolling() {
  setInterval(refreshPreviews, 500);
  for (;;) {
    await refreshOverview();
    if (!state.activity || isNearScreen(document.getElementById('activity'))) await refreshActivity();
    await new Promise((resume) => {
      setTimeout(resume, document.hidden ? HIDDEN_MS : OVERVIEW_MS);
      document.addEventListener('visibilitychange', resume, { signal: AbortSignal.timeout(HIDDEN_MS) });
    });
  }
}
