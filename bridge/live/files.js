// Files go over the socket in parts, so that they get through any proxy that the view does.

/** @import {Download, FilesPrompt} from './types' */
import { call, on } from './connection.js';
import { $, changeDetector, create, iconButton, showError } from './dom.js';

const PART_BYTES = 64 << 10;
const SAVE_MS = 60_000;

/** @type {Set<number>} */
const dismissed = new Set();
const hasChanged = changeDetector();

/** @type {(prompt: FilesPrompt, files: File[], onProgress: (percent: number) => void) => Promise<void>} */
export async function upload({ id, maxBytes }, files, onProgress) {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  if (total > maxBytes) throw new Error(`That is more than ${maxBytes >> 20} MiB. Choose something smaller.`);
  await call({ do: 'upload', prompt: id }); // Forgets what an earlier try had sent.
  let done = 0;
  for (const [index, file] of files.entries()) {
    for (let offset = 0; offset === 0 || offset < file.size; offset += PART_BYTES) {
      const bytes = new Uint8Array(await file.slice(offset, offset + PART_BYTES).arrayBuffer());
      const data = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
      await call({ do: 'upload', prompt: id, index, name: file.name, data });
      onProgress(Math.round(((done += bytes.length) / (total || 1)) * 100));
    }
  }
}

/** @param {Download} download */
async function save({ id, name }) {
  const parts = [];
  let offset = 0;
  for (let data; (data = await call({ do: 'download', download: id, offset })); ) {
    const part = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    parts.push(part);
    offset += part.length;
  }
  // With this type it is saved, and never shown as a page of the view's origin.
  const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }));
  create('a', { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, SAVE_MS, href);
}

/** @param {Download} download */
function offer(download) {
  const { id, name, state } = download;
  const what = { inProgress: 'Downloading ', completed: 'The page sent ', canceled: 'Could not download ' }[state];
  const saving = create('button', { className: 'quiet', ariaLabel: `Save ${name}` }, 'Save');
  saving.hidden = state !== 'completed';
  saving.onclick = async () => {
    Object.assign(saving, { disabled: true, textContent: 'Saving…' });
    await save(download).catch(showError);
    Object.assign(saving, { disabled: false, textContent: 'Save' });
  };
  const row = create('div', { className: `banner ${state === 'canceled' ? 'warn' : 'info'}` });
  const dismiss = () => {
    dismissed.add(id);
    row.remove();
  };
  row.append(
    create('p', {}, what, create('strong', {}, name)),
    saving,
    iconButton('close', `Dismiss ${name}`, dismiss),
  );
  return row;
}

on('state', ({ downloads = [] }) => {
  if (hasChanged(downloads))
    $('downloads').replaceChildren(...downloads.filter(({ id }) => !dismissed.has(id)).map(offer));
});
