// Watches a paste. A desktop's clipboard is shared, so one that brings other text than was meant is kept from the page.

let pasting = null;

function expectPaste(wanted) {
  pasteOutcome();
  const watch = pasting = { stop: new AbortController() };
  const options = { capture: true, signal: watch.stop.signal };
  addEventListener('keydown', (event) => (watch.lastKey = event), options);
  addEventListener('paste', (event) => {
    if (!event.isTrusted) return;
    watch.outcome = event.clipboardData.getData('text/plain').replace(/\r\n?/g, '\n') === wanted ? 'pasted' : 'foreign';
    if (watch.outcome === 'pasted') return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, options);
}

// `unseen` if the page keeps its events from other listeners.
function pasteOutcome() {
  const { stop, outcome, lastKey } = pasting ?? {};
  pasting = null;
  stop?.abort();
  return outcome ?? (lastKey?.defaultPrevented ? 'blocked' : 'unseen');
}

// File fields, and the files that reached one.

let fileField = null; // Also one that the page made for a chooser and never attached.
let filesReceived = null;

// `id` is null for the field whose chooser has just opened.
function watchFileField(id) {
  const field = fileField = id === null ? fileField : fieldOf(id);
  // Many pages empty the field once they have read it.
  filesReceived = new Promise((resolve) => {
    for (const type of ['input', 'change']) field.addEventListener(type, () => resolve(filesNow(true)), { capture: true, once: true });
  });
  return { multiple: field.multiple === true, folder: field.hasAttribute('webkitdirectory'), held: heldFiles() };
}

const heldFiles = () => Array.from(fileField.files ?? []).map((file) => [file.webkitRelativePath || file.name, file.size]);

const filesNow = (announced) => ({ files: heldFiles(), announced });

const receivedFiles = (ms) => Promise.race([filesReceived, new Promise((resolve) => setTimeout(resolve, ms)).then(() => filesNow(false))]);

const cancelChooser = () => void fileField.dispatchEvent(new Event('cancel', { bubbles: true }));

const downloadUrl = (href) => Object.assign(document.createElement('a'), { href, download: '' }).click();
