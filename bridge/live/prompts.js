// The page's dialogs, and what the browser would ask in an interface of its own.

/** @import {FilesPrompt, InputPrompt, LoginPrompt, PageDialog, Prompt, SelectPrompt, State} from './types' */
/** @import {Modal} from './modal.js' */
import { call, on } from './connection.js';
import { changeDetector, create } from './dom.js';
import { upload } from './files.js';
import { labelled, openModal } from './modal.js';
import { optionList } from './select.js';

/** @type {Record<string, string>} */
const VALUE_NAMES = { 'datetime-local': 'date and time', color: 'colour' };

const hasChanged = changeDetector();
let close = () => {};

/** @type {(prompt: Prompt, values: string[] | null) => Promise<unknown>} */
const reply = ({ id }, values) => call({ do: 'reply', prompt: id, values });

/** @type {(dialog: PageDialog) => Modal} */
function pageDialog({ type, message, defaultValue }) {
  const field = create('input', { value: defaultValue ?? '' });
  const isLeaving = type === 'beforeunload';
  const answer = (/** @type {boolean} */ accept) => call({ do: 'answer', accept, text: field.value });
  return {
    title: isLeaving ? 'Leave this page?' : 'The page says',
    body: [
      create('p', { className: 'message' }, isLeaving ? 'Changes that you made may not be saved.' : message),
      ...(type === 'prompt' ? [labelled('Your answer', field)] : []),
    ],
    accept: isLeaving ? 'Leave' : 'OK',
    cancel: type === 'alert' ? null : 'Cancel',
    onAccept: () => answer(true),
    onCancel: () => answer(false),
  };
}

/** @type {(prompt: SelectPrompt) => Modal} */
function select(prompt) {
  /** @type {string[] | null} */
  let chosen = null;
  return {
    title: prompt.label.replace(/:$/, '') || 'Choose an option',
    body: optionList(prompt, ({ index }) => (chosen = [String(index)])),
    onAccept: () => reply(prompt, chosen),
  };
}

/** @type {(prompt: InputPrompt) => Modal} */
function input(prompt) {
  const { type, value, min, max, step } = prompt;
  const [field, name] = [create('input', { type, min, max, step, value }), VALUE_NAMES[type] ?? type];
  return {
    title: `Choose a ${name}`,
    body: [labelled(prompt.label || `The ${name}`, field)],
    accept: 'Set',
    onAccept: () => reply(prompt, [field.value]),
  };
}

/** @type {(prompt: LoginPrompt) => Modal} */
function login(prompt) {
  const user = create('input', { autocomplete: 'off', autocapitalize: 'off', spellcheck: false });
  const password = create('input', { type: 'password', autocomplete: 'off' });
  const asking = create('p', { className: 'muted' }, create('strong', {}, prompt.origin), ' asks for a password');
  asking.append(prompt.realm ? ` for “${prompt.realm}”.` : '.');
  return {
    title: 'Sign in',
    body: [asking, labelled('Username', user), labelled('Password', password)],
    accept: 'Sign in',
    onAccept: () => reply(prompt, [user.value, password.value]),
  };
}

/** @type {(prompt: FilesPrompt) => Modal} */
function files(prompt) {
  const field = create('input', { type: 'file', multiple: prompt.multiple, accept: prompt.accept, required: true });
  const progress = create('p', { className: 'muted', role: 'status' }, `Up to ${prompt.maxBytes >> 20} MiB.`);
  return {
    title: `The page asks for ${prompt.multiple ? 'files' : 'a file'}`,
    body: [labelled('From this device', field), progress],
    accept: 'Send',
    async onAccept() {
      await upload(prompt, [...(field.files ?? [])], (percent) => (progress.textContent = `Sending… ${percent}%`));
      await reply(prompt, []);
    },
  };
}

/** @param {State} state */
function render({ dialog, prompt }) {
  close();
  if (dialog) close = openModal(pageDialog(dialog));
  else if (prompt) {
    const modal = /** @type {(prompt: Prompt) => Modal} */ ({ select, input, login, files }[prompt.kind])(prompt);
    close = openModal({ ...modal, onCancel: () => reply(prompt, null) });
  }
}

on('state', (state) => {
  if (!state.viewOnly && hasChanged(state.dialog ?? state.prompt?.id)) render(state);
});
