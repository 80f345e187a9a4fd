// A site's last verdict, in words.

/** @import { Site } from './types.js' */

/** @type {Record<string, { tone: string, label: string, needsPerson?: boolean }>} */
const VERDICTS = {
  logged_in: { tone: 'good', label: 'signed in' },
  alive: { tone: 'good', label: 'loads' },
  anonymous: { tone: 'bad', label: 'signed out', needsPerson: true },
  burn_signature: { tone: 'bad', label: 'login revoked', needsPerson: true },
  challenged: { tone: 'warn', label: 'challenged', needsPerson: true },
  unreachable: { tone: 'warn', label: 'unreachable' },
};

export const verdictOf = (/** @type {Site} */ { verdict = 'not checked' }) =>
  VERDICTS[verdict] ?? { tone: 'plain', label: verdict };
