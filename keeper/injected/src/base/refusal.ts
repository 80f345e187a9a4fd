// An expected failure. Python turns it into an error with a hint.

export class Refusal {
  constructor(problem, details = {}) {
    this.refusal = { problem, ...details };
  }
}
