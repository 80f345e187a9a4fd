// Runs in a blank tab of the keeper's: `ready` before a paste or a copy of `strings`, and `take` after a paste.
/**
 * @param {'ready' | 'take'} step
 * @param {Record<string, string> | null} strings
 */
(step, strings) => {
  if (step === 'take') return window.pasted;
  const field = document.querySelector('textarea') ?? document.body.appendChild(document.createElement('textarea'));
  field.value = ' ';
  field.focus();
  field.select();
  window.pasted = { strings: {}, hasFiles: false };
  field.onpaste = (event) => {
    event.preventDefault();
    const data = /** @type {DataTransfer} */ (event.clipboardData);
    const types = data.types.filter((type) => type !== 'Files');
    window.pasted = { strings: Object.fromEntries(types.map((type) => [type, data.getData(type)])), hasFiles: data.files.length > 0 };
  };
  field.oncopy = (event) => {
    event.preventDefault();
    for (const [type, text] of Object.entries(strings ?? {})) event.clipboardData?.setData(type, text);
  };
}
