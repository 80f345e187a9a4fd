// Waiting for the page to draw or change.

import { activity, EVERY_MUTATION, ownFrame, ownTimeout } from './activity';

const FRAME_MS = 100; // A frame that is off screen may never be drawn.
const SHORT_TIMER_MS = 17;
const REVEAL_MS = 600;

type Scheduler = { postTask(task: () => void, options: { priority: string }): Promise<void> };

// The page's counts when it last had nothing waiting for a frame.
let drawn = { layout: 0, frames: 0 };
let timersRun: number | null = null;
let textAtInput = 0;

export const delay = (ms = 0) => new Promise<void>((resolve) => ownTimeout(resolve, ms));

export async function nextFrame(): Promise<void> {
  const before = activity();
  await Promise.race([new Promise<void>((resolve) => ownFrame(resolve)), delay(FRAME_MS)]);
  drawn = before ?? drawn;
}

const onlyTints = (animation: Animation) =>
  /(color|shadow)$/.test((animation as CSSTransition).transitionProperty ?? '');

// One that never ends, such as a spinner or a caret, is no effect of an input. One that only tints moves nothing.
export const finiteAnimations = () =>
  (document.getAnimations?.() ?? []).filter(
    (animation) =>
      animation.playState === 'running' &&
      !onlyTints(animation) &&
      Number.isFinite(animation.effect?.getComputedTiming().endTime),
  );

// It makes its change a frame or two after it was started.
const viewTransition = () => (document as { activeViewTransition?: ViewTransition }).activeViewTransition;

// Whether the next frame would look as the page does now.
export function isStill(): boolean {
  const now = window === top && activity();
  const isDrawn = !!now && now.layout === drawn.layout && now.frames === drawn.frames;
  return isDrawn && !viewTransition() && !finiteAnimations().length;
}

// A frame that passes between two calls then spares the next action the wait for one.
export function watchNextFrame(): void {
  if (activity() && !isStill()) void nextFrame();
}

// Timers from before now are not an input's doing.
export function markInputStart(): void {
  const now = activity();
  if (now) [timersRun, textAtInput] = [now.timers, now.text];
}

// It runs once the page's own tasks have, such as the chain of messages in which React renders.
async function hasNothingPending(): Promise<boolean> {
  const { scheduler } = window as { scheduler?: Scheduler };
  const isQuiet = () => isStill() && activity()!.timers === timersRun;
  if (!scheduler || !isQuiet()) return false;
  const ran = scheduler.postTask(() => {}, { priority: 'background' }).then(isQuiet);
  return Promise.race([ran, delay(SHORT_TIMER_MS).then(() => false)]);
}

async function paint(): Promise<void> {
  const timers = activity()?.timers ?? null;
  await Promise.all([nextFrame().then(() => delay()), timers !== timersRun && delay(SHORT_TIMER_MS)]);
  timersRun = timers;
  if (viewTransition()) await Promise.race([Promise.allSettled([viewTransition()!.ready]), delay(REVEAL_MS)]);
  const revealing = finiteAnimations().filter(
    ({ effect }) =>
      (effect!.getComputedTiming().endTime as number) <= REVEAL_MS &&
      (effect as KeyframeEffect)
        .getKeyframes()
        .some((step) => 'opacity' in step || 'visibility' in step || 'height' in step),
  );
  await Promise.race([Promise.allSettled(revealing.map((animation) => animation.finished)), delay(REVEAL_MS)]);
}

// Resolves once the page has drawn what the last input did, fades and slides included. At once if nothing is pending.
export async function waitForPaint(): Promise<void> {
  if (!(await hasNothingPending())) await paint();
}

// Input that shows nothing yet may be at work elsewhere, as in a worker.
export const hasShownEffects = async () => (await hasNothingPending()) && activity()!.text !== textAtInput;

// Like `waitForPaint`, at an action's end.
export async function waitForEffects(maySkip = false): Promise<void> {
  if (!(maySkip && (await hasShownEffects()))) await paint();
}

export function waitForMutation(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      observer.disconnect();
      clearTimeout(limit);
      ownTimeout(resolve, 10); // One change seldom comes alone.
    };
    const observer = new MutationObserver(done);
    observer.observe(document, EVERY_MUTATION);
    const limit = ownTimeout(done, ms);
  });
}
