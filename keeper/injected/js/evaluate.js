// Runs the function that `compile` returns. Like as-json.js, it uses nothing that a page can replace.
// The answer is text, since an object could inherit a `then`: one letter for its kind, and then JSON.
/**
 * @param {() => (arg: unknown) => unknown} compile
 * @param {(value: unknown, maxChars: number) => string} asJson
 * @param {{arg: unknown, calls: boolean, truthy: boolean, maxChars: number}} options
 */
async (compile, asJson, { arg, calls, truthy, maxChars }) => {
  let run;
  try {
    run = compile();
    let value = await run(arg);
    if (calls && typeof value === 'function') value = await value(arg);
    const json = asJson(truthy ? !!value : value, maxChars);
    return json.length > maxChars ? 'Lnull' : `V${json}`;
  } catch (thrown) {
    const error = /** @type {Partial<Error> | undefined} */ (thrown);
    const isError = typeof error?.message === 'string' && typeof error.name === 'string';
    return (run ? 'E' : 'S') + asJson(isError ? `${error.name}: ${error.message}` : error, maxChars);
  }
}
