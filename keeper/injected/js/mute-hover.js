// Until it is called with false, the page is told of no pointer that comes or goes.
/** @param {boolean} on */
async (on) => {
  // The browser works out anew what is hovered a frame after the window has its size back.
  for (let frames = on ? 0 : 3; frames; frames--) {
    await new Promise((resolve) => {
      requestAnimationFrame(resolve);
      setTimeout(resolve, 100);
    });
  }
  globalThis.mutingHover?.abort();
  if (!on) return;
  globalThis.mutingHover = new AbortController();
  const moves = ['mouse', 'pointer'].flatMap((device) => ['over', 'out', 'enter', 'leave', 'move'].map((move) => device + move));
  for (const type of moves) {
    addEventListener(type, (event) => event.stopImmediatePropagation(), { capture: true, signal: globalThis.mutingHover.signal });
  }
}
