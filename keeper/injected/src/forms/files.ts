// File fields, and the files that reached one.

import { delay } from '../base/scheduling';
import type { DomElement, ElementId } from '../base/types';
import { fieldOf } from '../refs/records';

type FileSummary = [name: string, size: number];

interface FileField {
  multiple: boolean;
  folder: boolean;
  held: FileSummary[];
  accept: string;
}

let fileField: DomElement; // Also one that the page made for a chooser and never attached.
let filesReceived: Promise<{ files: FileSummary[]; announced: boolean }>;

export function setChooserField(field: DomElement): void {
  fileField = field;
}

// `id` is null for the field whose chooser has just opened.
export function watchFileField(id: ElementId | null): FileField {
  const field = (fileField = id === null ? fileField : fieldOf(id));
  // Many pages empty the field once they have read it.
  filesReceived = new Promise((resolve) => {
    for (const type of ['input', 'change'])
      field.addEventListener(type, () => resolve(filesNow(true)), { capture: true, once: true });
  });
  return {
    multiple: field.multiple === true,
    folder: field.hasAttribute('webkitdirectory'),
    held: selectedFiles(),
    accept: field.accept ?? '',
  };
}

export const selectedFiles = () =>
  Array.from(fileField.files ?? []).map((file): FileSummary => [file.webkitRelativePath || file.name, file.size]);

const filesNow = (announced: boolean) => ({ files: selectedFiles(), announced });

export const receivedFiles = (ms: number) => Promise.race([filesReceived, delay(ms).then(() => filesNow(false))]);

export const cancelChooser = () => void fileField.dispatchEvent(new Event('cancel', { bubbles: true }));

export const downloadUrl = (href: string) => Object.assign(document.createElement('a'), { href, download: '' }).click();
