// Runs a function in the page's own world, and sends its outcome to the helper as an event.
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
