// Wraps the injected script. Playwright reports a navigation or a popup only once it is under way, so each answer also says
// whether the page has just asked for one.
/** @param {import('../../src/api').InjectedScript} injected */
(injected) => {
  let leaving = false;
  let opening = false;
  let pressed = false;
  /** @type {Map<string, Promise<string>>} */
  const expected = new Map();
  globalThis.navigation?.addEventListener('navigate', (event) => (leaving ||= !event.destination.sameDocument));
  addEventListener('submit', (event) => setTimeout(() => (leaving ||= !event.defaultPrevented && !(/** @type {HTMLFormElement} */ (event.target).target))), true);
  addEventListener('click', (event) => {
    pressed = event.isTrusted;
    const link = /** @type {Partial<HTMLAnchorElement>[]} */ (event.composedPath()).find((node) => node.localName === 'a');
    if (link?.target === '_blank') opening = true;
  }, true);
  /** @type {Record<string, (name: string) => string | Promise<string> | undefined>} */
  const own = {
    expect(name) {
      expected.set(name, new Promise((resolve) => addEventListener(name, (event) => resolve(/** @type {CustomEvent<string>} */ (event).detail), { once: true })));
      return 'null';
    },
    answer: (name) => expected.get(name)?.finally(() => expected.delete(name)),
  };
  return {
    node: injected.node,
    registerNodes: injected.registerNodes,
    /** @type {(method: string, argsJson: string) => Promise<object>} */
    async call(method, argsJson) {
      try {
        const json = await (Object.hasOwn(own, method) ? own[method](JSON.parse(argsJson)[0]) : injected.call(method, argsJson));
        // Opening a window uses up the click's activation.
        const answer = { json, leaving, opening: opening || (pressed && navigator.userActivation?.isActive === false) };
        if (method === 'waitForPaint' || method === 'answer') leaving = opening = pressed = false;
        else answer.leaving = answer.opening = false;
        return answer;
      } catch (error) {
        return { error: String(error) };
      }
    },
  };
}
