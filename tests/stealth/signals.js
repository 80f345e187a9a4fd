// What a site can see of the browser, from a page or any worker.
async function signals() {
  const hints = await navigator.userAgentData.getHighEntropyValues(['architecture', 'bitness', 'fullVersionList', 'model', 'platformVersion']);
  // With the Runtime domain enabled, the inspector looks at what is logged.
  let inspected = false;
  Error.prepareStackTrace = () => ((inspected = true), '');
  console.debug(new Error());
  delete Error.prepareStackTrace;
  const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const { userAgent, platform, languages, webdriver } = navigator;
  const headers = await (await fetch('/headers')).json();
  const globals = Object.getOwnPropertyNames(globalThis).sort();
  return { userAgent, platform, languages, webdriver, hints, inspected, locale, timeZone, headers, globals };
}

if (!globalThis.window) {
  const answer = async (port) => port.postMessage(await signals());
  onmessage = (event) => answer(event.ports[0]);
  globalThis.onconnect = (event) => (event.ports[0].onmessage = onmessage);
} else if (parent !== window) {
  onmessage = async (event) => event.ports[0].postMessage(await signals());
} else {
  const ask = (send) => new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = (event) => resolve(event.data);
    send([channel.port2]);
  });
  globalThis.report = async () => {
    await navigator.serviceWorker.register('/signals.js');
    const service = (await navigator.serviceWorker.ready).active;
    const seen = {
      page: await signals(),
      frame: await ask((ports) => frames[0].postMessage(0, '*', ports)),
      worker: await ask((ports) => new Worker('/signals.js').postMessage(0, ports)),
      shared: await ask((ports) => new SharedWorker('/signals.js').port.postMessage(0, ports)),
      service: await ask((ports) => service.postMessage(0, ports)),
      browser: {
        plugins: navigator.plugins.length, chrome: Object.keys(window.chrome ?? {}), notifications: Notification.permission,
        hover: matchMedia('(hover: hover) and (pointer: fine)').matches,
      },
      sizes: { innerWidth, innerHeight, outerWidth, outerHeight, width: screen.width, height: screen.height },
    };
    await fetch('/report', { method: 'POST', body: JSON.stringify(seen) });
  };
}
