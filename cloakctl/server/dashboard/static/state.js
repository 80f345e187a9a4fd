// What the page knows. Whoever changes it calls `changed()`.

/** @import { Activity, Overview, Preview, Problem } from './types.js' */

export const state = {
  /** @type {Overview | null} */
  overview: null,
  /** @type {Activity | null} */
  activity: null,
  /** @type {Map<string, Preview>} By profile. */
  previews: new Map(),
  /** @type {Map<string, string>} JPEGs in base64, by approval. */
  screenshots: new Map(),
  /** @type {Set<string>} The actions under way. */
  pending: new Set(),
  /** @type {Set<string>} The lists that are shown whole. */
  expanded: new Set(),
  /** @type {Problem | null} Why the page is out of date. */
  outage: null,
  /** @type {(Problem & { title: string }) | null} The last action that failed. */
  failure: null,
  toast: '',
  clockOffsetMs: 0, // The server's clock, less ours.
  approvalsMoved: false,
  profileFilter: '',
  activityFilter: { profile: '', owner: '', query: '', failed: false, limit: 15 },
};

export const events = new EventTarget();
export const changed = () => void events.dispatchEvent(new Event('change'));
