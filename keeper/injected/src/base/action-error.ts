// An expected failure. Python turns it into an error with a hint.

type Problem =
  | 'badSelector'
  | 'badValue'
  | 'changed'
  | 'covered'
  | 'disabled'
  | 'disabledOption'
  | 'fallback'
  | 'hidden'
  | 'moving'
  | 'nativeOption'
  | 'noOption'
  | 'secretRefused'
  | 'stale'
  | 'ambiguousOption'
  | 'unfocusable'
  | 'inputDropped';

export interface ActionErrorDetails {
  problem: Problem;
  [detail: string]: unknown;
}

export class ActionError {
  failure: ActionErrorDetails;

  constructor(problem: Problem, details: Record<string, unknown> = {}) {
    this.failure = { problem, ...details };
  }
}
