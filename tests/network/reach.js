// Tries every way a page has to reach `base`, and the WebSocket URL. Returns the ways that worked.
async ({ base, socket }) => {
  const inWorker = (code) => new Promise((resolve) => {
    const source = `${code}.then(() => postMessage(true), () => postMessage(false))`;
    new Worker(URL.createObjectURL(new Blob([source]))).onmessage = (event) => resolve(event.data);
  });
  const loads = (tag, path) => new Promise((resolve) => {
    const settled = { onload: () => resolve(true), onerror: () => resolve(false) };
    document.body.append(Object.assign(document.createElement(tag), { src: base + path, ...settled }));
  });
  const fetches = (url, options) => fetch(url, { mode: 'no-cors', ...options }).then(() => true, () => false);
  const ways = {
    fetch: fetches(`${base}/fetch`, { method: 'POST', body: 'x'.repeat(200000) }),
    redirect: fetches(`/bounce?to=${base}/redirect`),
    script: loads('script', '/script'),
    worker: inWorker(`fetch('${base}/worker', { mode: 'no-cors' })`),
    websocket: new Promise((resolve) => {
      const link = Object.assign(new WebSocket(socket), { onopen: () => link.send('hi'), onerror: () => resolve(false) });
      link.onmessage = (event) => resolve(event.data === 'hi');
    }),
  };
  await loads('iframe', '/frame'); // A frame loads whether or not its page does; the server's log tells.
  const worked = await Promise.all(Object.values(ways));
  return Object.keys(ways).filter((_, index) => worked[index]);
}
