// One request at a time, with its bodies passed in parts so that no message is huge.

let transfer = { parts: [] };

export function fetchPart(encoded) {
  const text = atob(encoded);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  transfer.parts.push(bytes);
}

export async function fetchBegin(url, method, headers) {
  const mine = transfer;
  mine.abort = new AbortController();
  let request;
  try {
    const body = mine.parts.length ? new Blob(mine.parts) : undefined;
    request = new Request(url, { method, headers, body, credentials: 'include', cache: 'no-cache', signal: mine.abort.signal });
  } catch (error) {
    return { refused: error.message };
  }
  const dropped = headers.find(([name]) => !request.headers.has(name) || /^user-agent$/i.test(name));
  if (dropped) return { refused: `the header ${dropped[0]}.` };
  try {
    const response = await fetch(request);
    mine.reader = response.body?.getReader();
    return { url: response.url, status: response.status, headers: [...response.headers] };
  } catch (error) {
    return { failed: error.message };
  }
}

export async function fetchRead() {
  try {
    const { done, value } = (await transfer.reader?.read()) ?? { done: true };
    if (done) return null;
    let text = '';
    for (let at = 0; at < value.length; at += 8192) text += String.fromCharCode.apply(null, value.subarray(at, at + 8192));
    return { data: btoa(text) };
  } catch (error) {
    return { failed: error.message };
  }
}

export function fetchEnd() {
  transfer.abort?.abort();
  transfer = { parts: [] };
}
