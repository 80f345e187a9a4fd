// Calling verbs. The URL is relative, so it carries the page's token.

/** @import { Problem } from './types.js' */

export class CallError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.error);
    this.problem = problem;
  }
}

/** @type {(error: unknown) => Problem} */
export const problemOf = (error) => (error instanceof CallError ? error.problem : { error: String(error) });

const UNREACHABLE = { error: 'The dashboard is not answering.', hint: 'Check that `cloakctl dashboard` is running.' };
const RESTARTED = { error: 'This link has ended.', hint: 'Open the one that `cloakctl dashboard` printed last.' };

/**
 * @template [Result=Record<string, string>]
 * @param {string} verb
 * @param {Record<string, unknown>} [args]
 * @param {AbortSignal} [signal] It ends the waiting, and not the verb.
 * @returns {Promise<Result>}
 */
export async function call(verb, args = {}, signal = undefined) {
  const response = await fetch('call', { method: 'POST', body: JSON.stringify({ verb, args }), signal }).catch(
    () => null,
  );
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new CallError(response?.status === 401 ? RESTARTED : UNREACHABLE);
  if (!response?.ok) throw new CallError(answer);
  return answer;
}
