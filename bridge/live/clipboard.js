// Between the person's clipboard and the page's. Where their browser refuses a script, they get a field instead.

import { call, on, send } from './connection.js';
import { $, create, showError, toast } from './dom.js';
import { focusPage, forgetText, keys } from './keyboard.js';
import { labelled, openModal } from './modal.js';

/** @param {string} text */
function paste(text) {
  forgetText();
  if (text) send({ do: 'paste', text });
  else showError('There is no text on your clipboard.');
}

function askForText() {
  const field = create('textarea', { rows: 3, required: true, autocapitalize: 'off', spellcheck: false });
  openModal({
    title: 'Paste into the page',
    body: [labelled('Paste your text here', field)],
    accept: 'Paste',
    onAccept: () => call({ do: 'paste', text: field.value }),
  });
}

/** @param {string} text */
function offerText(text) {
  const field = create('textarea', { rows: 4, readOnly: true, value: text });
  openModal({
    title: 'The page copied this',
    body: [labelled('Copied text', field)],
    accept: 'Copy',
    cancel: 'Close',
    onAccept() {
      field.select();
      // Unlike navigator.clipboard, it works without https.
      if (!document.execCommand('copy')) throw new Error('Select the text, and copy it yourself.');
      toast('Copied to your clipboard.');
    },
  });
}

/** @param {string} text */
async function take(text) {
  if (!text) return showError('Select some text in the page first.');
  try {
    await navigator.clipboard.writeText(text);
    toast('Copied to your clipboard.');
  } catch {
    offerText(text);
  }
}

on('copied', take);
keys.addEventListener('paste', (event) => {
  event.preventDefault();
  paste(event.clipboardData?.getData('text/plain') ?? '');
});
for (const id of ['paste', 'copy']) $(id).onmousedown = (event) => event.preventDefault(); // The keyboard stays up.
$('copy').onclick = () => call({ do: 'copy' }).then(take, showError);
$('paste').onclick = async () => {
  try {
    paste(await navigator.clipboard.readText());
    focusPage();
  } catch {
    askForText();
  }
};
