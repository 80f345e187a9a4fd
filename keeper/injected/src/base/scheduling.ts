// Waiting for the page to draw or change.

const FRAME_MS = 100; // A frame that is off screen may never be drawn.

export const nextFrame = () =>
  new Promise<unknown>((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, FRAME_MS);
  });

// Resolves once the page has drawn what the last input did, fades and slides included.
export async function waitForPaint(): Promise<void> {
  await nextFrame();
  await new Promise((resolve) => setTimeout(resolve));
  const revealing = document
    .getAnimations?.()
    .filter(
      (animation) =>
        animation.playState === 'running' &&
        (animation.effect?.getComputedTiming().endTime as number) <= 600 &&
        (animation.effect as KeyframeEffect)
          .getKeyframes()
          .some((step) => 'opacity' in step || 'visibility' in step || 'height' in step),
    );
  await Promise.race([
    Promise.allSettled((revealing ?? []).map((a) => a.finished)),
    new Promise((r) => setTimeout(r, 600)),
  ]);
}

export function waitForMutation(ms: number): Promise<unknown> {
  return new Promise((resolve) => {
    const done = () => {
      observer.disconnect();
      setTimeout(resolve, 10); // One change seldom comes alone.
    };
    const observer = new MutationObserver(done);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(done, ms);
  });
}
