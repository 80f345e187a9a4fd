// One request at a time, with its bodies passed in parts so that no message is huge.

// `refused` is a request that the browser will not make, and `failed` one that broke.
type FetchHead =
  { url: string; status: number; headers: [string, string][] } | { refused: string } | { failed: string };

let transfer: { parts: BlobPart[]; abort?: AbortController; reader?: ReadableStreamDefaultReader<Uint8Array> } = {
  parts: [],
};

export function fetchPart(encoded: string): void {
  const text = atob(encoded);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  transfer.parts.push(bytes);
}

export async function fetchBegin(url: string, method: string, headers: [string, string][]): Promise<FetchHead> {
  const mine = transfer;
  mine.abort = new AbortController();
  let request: Request;
  try {
    const body = mine.parts.length ? new Blob(mine.parts) : undefined;
    request = new Request(url, {
      method,
      headers,
      body,
      credentials: 'include',
      cache: 'no-cache',
      signal: mine.abort.signal,
    });
  } catch (error) {
    return { refused: (error as Error).message };
  }
  const dropped = headers.find(([name]) => !request.headers.has(name) || /^user-agent$/i.test(name));
  if (dropped) return { refused: `the header ${dropped[0]}.` };
  try {
    const response = await fetch(request);
    mine.reader = response.body?.getReader();
    return { url: response.url, status: response.status, headers: [...response.headers] };
  } catch (error) {
    return { failed: (error as Error).message };
  }
}

export async function fetchRead(): Promise<{ data: string } | { failed: string } | null> {
  try {
    const { done, value } = (await transfer.reader?.read()) ?? { done: true, value: undefined };
    if (done) return null;
    const bytes = new Uint8Array(value); // Firefox lets an isolated world copy the page's bytes, but not read them.
    let text = '';
    for (let at = 0; at < bytes.length; at += 8192)
      text += String.fromCharCode.apply(null, bytes.subarray(at, at + 8192) as ArrayLike<number> as number[]);
    return { data: btoa(text) };
  } catch (error) {
    return { failed: (error as Error).message };
  }
}

export function fetchEnd(): void {
  transfer.abort?.abort();
  transfer = { parts: [] };
}
