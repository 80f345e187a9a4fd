// Runs a caller's code in the page's own world. Returns {json} or {error}.
async (code, isBody, argJson, maxChars) => {
  const arg = JSON.parse(argJson);
  const AsyncFunction = (async () => {}).constructor;
  const compiles = (source) => {
    try {
      return new AsyncFunction('arg', source);
    } catch {
      return null;
    }
  };
  const path = [];
  function plain(key, value) {
    if (typeof value === 'bigint' || typeof value === 'symbol') return value.toString();
    if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
    if (typeof value === 'string') return value.toWellFormed?.() ?? value;
    if (typeof value !== 'object' || value === null) return value;
    while (path.length && path.at(-1).shown !== this) path.pop();
    if (path.some((step) => step.value === value)) return '[Circular]';
    if (value === globalThis) return '[Window]';
    if (value instanceof Node) return plain(key, (value.outerHTML ?? value.textContent ?? value.nodeName).slice(0, 500));
    if (value instanceof Error) return String(value);
    const isList = value instanceof Set || value instanceof NodeList || value instanceof HTMLCollection;
    const shown = value instanceof Map ? Object.fromEntries(value) : isList ? [...value] : value;
    path.push({ value, shown });
    return shown;
  }
  try {
    const asExpression = () => compiles(`return (${code.trim().replace(/;$/, '')}\n)`);
    let value;
    if (isBody) value = (asExpression() ?? new AsyncFunction('arg', code))(arg);
    else if (/^\s*(\{|function\b|async\b|await\b)/.test(code) && asExpression()) value = asExpression()(arg);
    else value = arg === null ? (0, eval)(code) : new Function('arg', 'return eval(arguments[1])')(arg, code);
    value = await value;
    if (typeof value === 'function' && /^\s*(async\b|function\b|\(|[\w$]+\s*=>)/.test(code)) value = await value(arg);
    const json = JSON.stringify(value, plain) ?? 'null';
    return json.length > maxChars ? { tooLarge: json.length } : { json };
  } catch (error) {
    return { error: String(error).slice(0, 2000) };
  }
}
