// Reads JSON strings, one a line: first the endpoint, then code to run. Prints one answer a line.
import { createInterface } from 'node:readline';
import puppeteer from 'puppeteer-core';

const AsyncFunction = (async () => {}).constructor;
let browser;
for await (const line of createInterface({ input: process.stdin })) {
  try {
    const text = JSON.parse(line);
    const value = browser ? await new AsyncFunction('browser', text)(browser) : undefined;
    browser ??= await puppeteer.connect({ browserWSEndpoint: text, defaultViewport: null });
    console.log(JSON.stringify({ value }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.stack }));
  }
}
