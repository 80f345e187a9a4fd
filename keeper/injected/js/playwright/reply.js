// Runs a function in the page's own world, and sends its outcome to the injected script as an event.
/**
 * @param {() => unknown} run
 * @param {string} name
 * @param {(value: unknown, maxChars: number) => string} asJson
 */
(run, name, asJson) => {
  (async () => {
    let detail;
    try {
      detail = asJson({ value: await run() }, 1 / 0);
    } catch (error) {
      detail = asJson({ error: `${error}` }, 1 / 0);
    }
    dispatchEvent(new CustomEvent(name, { detail }));
  })();
}
