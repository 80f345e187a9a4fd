// Runs a function in the page's own world, and sends its outcome to the helper as an event.
(run, name, argsJson) => {
  const send = (outcome) => dispatchEvent(new CustomEvent(name, { detail: JSON.stringify(outcome) }));
  (async () => run(...JSON.parse(argsJson)))().then((value) => send({ value }), (error) => send({ error: String(error) }));
}
