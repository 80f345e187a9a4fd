// File fields, and the files that reached one.

import { fieldOf } from '../refs/records';

let fileField = null; // Also one that the page made for a chooser and never attached.
let filesReceived = null;

export function setChooserField(field) {
  fileField = field;
}

// `id` is null for the field whose chooser has just opened.
export function watchFileField(id) {
  const field = fileField = id === null ? fileField : fieldOf(id);
  // Many pages empty the field once they have read it.
  filesReceived = new Promise((resolve) => {
    for (const type of ['input', 'change']) field.addEventListener(type, () => resolve(filesNow(true)), { capture: true, once: true });
  });
  return { multiple: field.multiple === true, folder: field.hasAttribute('webkitdirectory'), held: heldFiles(), accept: field.accept ?? '' };
}

export const heldFiles = () => Array.from(fileField.files ?? []).map((file) => [file.webkitRelativePath || file.name, file.size]);

const filesNow = (announced) => ({ files: heldFiles(), announced });

export const receivedFiles = (ms) => Promise.race([filesReceived, new Promise((resolve) => setTimeout(resolve, ms)).then(() => filesNow(false))]);

export const cancelChooser = () => void fileField.dispatchEvent(new Event('cancel', { bubbles: true }));

export const downloadUrl = (href) => Object.assign(document.createElement('a'), { href, download: '' }).click();
