// Roles, after the ARIA specification.

import { wordSet } from '../base/strings';
import type { DomElement } from '../base/types';
import { parentElementOf } from '../dom/tree';

const TAG_ROLES: Record<string, string | null> = {
  article: 'article',
  aside: 'complementary',
  blockquote: 'blockquote',
  button: 'button',
  details: 'group',
  dialog: 'dialog',
  fieldset: 'group',
  figure: 'figure',
  h1: 'heading',
  h2: 'heading',
  h3: 'heading',
  h4: 'heading',
  h5: 'heading',
  h6: 'heading',
  hr: 'separator',
  iframe: 'iframe',
  frame: 'iframe',
  li: 'listitem',
  main: 'main',
  menu: 'list',
  meter: 'meter',
  nav: 'navigation',
  ol: 'list',
  option: 'option',
  output: 'status',
  p: 'paragraph',
  progress: 'progressbar',
  search: 'search',
  summary: 'button',
  table: 'table',
  td: 'cell',
  textarea: 'textbox',
  tr: 'row',
  ul: 'list',
  canvas: 'canvas',
  video: 'video',
  audio: 'audio',
  __proto__: null,
};
const INPUT_ROLES: Record<string, string | null> = {
  button: 'button',
  submit: 'button',
  reset: 'button',
  image: 'button',
  file: 'button',
  checkbox: 'checkbox',
  radio: 'radio',
  range: 'slider',
  number: 'spinbutton',
  search: 'searchbox',
  __proto__: null,
};
export const CONTROL_ROLES = wordSet(
  'button link checkbox radio switch textbox searchbox combobox listbox option slider spinbutton tab menuitem ' +
    'menuitemcheckbox menuitemradio treeitem canvas video audio',
);
export const NAMED_BY_CONTENT = wordSet(
  'button link checkbox radio switch option tab menuitem menuitemcheckbox menuitemradio treeitem heading tooltip ' +
    'cell gridcell columnheader rowheader',
);
export const CELL_ROLES = wordSet('cell gridcell columnheader rowheader');
export const FIELD_TAGS = wordSet('input select textarea');
export const OPAQUE_TAGS = wordSet('input select textarea iframe frame img canvas video audio progress meter');
export const HEADINGS = ':is(h1, h2, h3, h4, h5, h6, [role=heading])';

// In design mode the whole document is editable, and the body takes the focus.
export const isEditingHost = (element: DomElement) =>
  element.isContentEditable === true &&
  (element === document.body || (element !== document.documentElement && !parentElementOf(element)?.isContentEditable));

export function roleOf(element: DomElement): string {
  const given = element
    .getAttribute('role')
    ?.trim()
    .split(/\s+/)[0]
    .toLowerCase()
    .replace(/[^a-z-]/g, '');
  const implicit = implicitRole(element);
  if (given === 'none' || given === 'presentation') return CONTROL_ROLES.has(implicit) ? implicit : 'generic';
  return given === 'image' ? 'img' : given || implicit;
}

function implicitRole(element: DomElement): string {
  const tag = element.localName;
  const labelled = () => element.hasAttribute('aria-label') || element.hasAttribute('aria-labelledby');
  const topLevel = () => !parentElementOf(element)?.closest('article, aside, main, nav, section');
  switch (tag) {
    case 'a':
    case 'area':
      return element.hasAttribute('href') ? 'link' : 'generic';
    case 'input':
      return element.list && element.type !== 'range' ? 'combobox' : (INPUT_ROLES[element.type!] ?? 'textbox');
    case 'select':
      return element.multiple || element.size! > 1 ? 'listbox' : 'combobox';
    case 'img':
      return element.getAttribute('alt') === '' ? 'generic' : 'img';
    case 'svg':
      return labelled() || element.querySelector(':scope > title') ? 'img' : 'generic';
    case 'th':
      return element.scope === 'row' ? 'rowheader' : 'columnheader';
    case 'header':
      return topLevel() ? 'banner' : 'generic';
    case 'footer':
      return topLevel() ? 'contentinfo' : 'generic';
    case 'section':
      return labelled() ? 'region' : 'generic';
    case 'form':
      return labelled() ? 'form' : 'generic';
  }
  const editable = (element.hasAttribute('contenteditable') || tag === 'body') && isEditingHost(element);
  return editable || element.editContext ? 'textbox' : (TAG_ROLES[tag] ?? 'generic');
}

export const isControl = (element: DomElement) => CONTROL_ROLES.has(roleOf(element));
// Any point of it does the same.
export const isWholeControl = (element: DomElement) => isControl(element) && roleOf(element) !== 'listbox';

export const isComboboxLike = (element: DomElement) =>
  roleOf(element) === 'combobox' ||
  /^(listbox|menu|tree|grid|dialog|true)$/.test(element.getAttribute('aria-haspopup') ?? '');

// A read-only text box inside a combobox only shows its value.
export const mirrorsCombobox = (element: DomElement, outer: { control?: DomElement }) =>
  !!outer.control &&
  !FIELD_TAGS.has(element.localName) &&
  element.getAttribute('aria-readonly') === 'true' &&
  roleOf(outer.control) === 'combobox';
