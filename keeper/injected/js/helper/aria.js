// Roles, accessible names and states, after the ARIA and accname specifications.

const words = (text) => new Set(text.split(' '));
const TAG_ROLES = {
  article: 'article', aside: 'complementary', blockquote: 'blockquote', button: 'button', details: 'group',
  dialog: 'dialog', fieldset: 'group', figure: 'figure', h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading',
  h5: 'heading', h6: 'heading', hr: 'separator', iframe: 'iframe', frame: 'iframe', li: 'listitem', main: 'main',
  menu: 'list', meter: 'meter', nav: 'navigation', ol: 'list', option: 'option', output: 'status', p: 'paragraph',
  progress: 'progressbar', search: 'search', summary: 'button', table: 'table', td: 'cell', textarea: 'textbox',
  tr: 'row', ul: 'list', canvas: 'canvas', video: 'video', audio: 'audio', __proto__: null,
};
const INPUT_ROLES = {
  button: 'button', submit: 'button', reset: 'button', image: 'button', file: 'button', checkbox: 'checkbox',
  radio: 'radio', range: 'slider', number: 'spinbutton', search: 'searchbox', __proto__: null,
};
const CONTROL_ROLES = words(
  'button link checkbox radio switch textbox searchbox combobox listbox option slider spinbutton tab menuitem ' +
  'menuitemcheckbox menuitemradio treeitem canvas video audio');
const NAMED_BY_CONTENT = words(
  'button link checkbox radio switch option tab menuitem menuitemcheckbox menuitemradio treeitem heading tooltip ' +
  'cell gridcell columnheader rowheader');
const FIELD_TAGS = words('input select textarea');
const CAPTIONS = { fieldset: 'legend', table: 'caption', figure: 'figcaption', svg: 'title', __proto__: null };
const NAME_CHARS = 300;

// In design mode the whole document is editable, and the body takes the focus.
const isEditingHost = (element) => element.isContentEditable === true &&
  (element === document.body || (element !== document.documentElement && !parentElementOf(element)?.isContentEditable));

function roleOf(element) {
  const given = element.getAttribute('role')?.trim().split(/\s+/)[0].toLowerCase().replace(/[^a-z-]/g, '');
  const implicit = implicitRole(element);
  if (given === 'none' || given === 'presentation') return CONTROL_ROLES.has(implicit) ? implicit : 'generic';
  return given === 'image' ? 'img' : given || implicit;
}

function implicitRole(element) {
  const tag = element.localName;
  const labelled = () => element.hasAttribute('aria-label') || element.hasAttribute('aria-labelledby');
  const topLevel = () => !parentElementOf(element)?.closest('article, aside, main, nav, section');
  switch (tag) {
    case 'a': case 'area': return element.hasAttribute('href') ? 'link' : 'generic';
    case 'input': return element.list && element.type !== 'range' ? 'combobox' : INPUT_ROLES[element.type] ?? 'textbox';
    case 'select': return element.multiple || element.size > 1 ? 'listbox' : 'combobox';
    case 'img': return element.getAttribute('alt') === '' ? 'generic' : 'img';
    case 'svg': return labelled() || element.querySelector(':scope > title') ? 'img' : 'generic';
    case 'th': return element.scope === 'row' ? 'rowheader' : 'columnheader';
    case 'header': return topLevel() ? 'banner' : 'generic';
    case 'footer': return topLevel() ? 'contentinfo' : 'generic';
    case 'section': return labelled() ? 'region' : 'generic';
    case 'form': return labelled() ? 'form' : 'generic';
  }
  const editable = (element.hasAttribute('contenteditable') || tag === 'body') && isEditingHost(element);
  return editable || element.editContext ? 'textbox' : TAG_ROLES[tag] ?? 'generic';
}

// `element.labels` searches the whole document each time, which makes a walk quadratic.
function labelsOf(element) {
  const root = element.getRootNode();
  let byControl = pass.labels.get(root);
  if (!byControl) {
    pass.labels.set(root, (byControl = new Map()));
    for (const label of root.querySelectorAll('label')) {
      if (label.control) byControl.set(label.control, [...(byControl.get(label.control) ?? []), label]);
    }
  }
  return byControl.get(element) ?? [];
}

// What names it from outside: aria-labelledby, aria-label or a <label>.
function labelOf(element, subject = element) {
  const root = element.getRootNode();
  const ids = element.getAttribute('aria-labelledby')?.trim().split(/\s+/) ?? [];
  const sources = ids.map((id) => unclobbered(root.getElementById?.(id))).filter(Boolean);
  const text = (source) => source.getAttribute('aria-label') || contentText(source, subject, !isRendered(source));
  return tidy(sources.map(text).join(' ')) || tidy(element.getAttribute('aria-label') ?? '') ||
    tidy(labelsOf(element).map(text).join(' '));
}

function nativeName(element) {
  const tag = element.localName;
  if (tag === 'img' || tag === 'area') return element.getAttribute('alt');
  if (tag === 'input') {
    const fallback = { submit: 'Submit', reset: 'Reset', button: '', image: 'Submit' }[element.type];
    if (element.type === 'file') return 'Choose File';
    return fallback === undefined ? '' : element.getAttribute('alt') || element.getAttribute('value') || fallback;
  }
  const captionTag = element.ownerSVGElement ? 'title' : CAPTIONS[tag];
  const caption = captionTag && [...element.children].find((child) => child.localName === captionTag);
  return caption ? contentText(caption, element, captionTag === 'title') : '';
}

function nameOf(element, role) {
  const name = labelOf(element) || tidy(nativeName(element) ?? '') ||
    (NAMED_BY_CONTENT.has(role) && tidy(contentText(element, element))) ||
    tidy(element.getAttribute('title') || element.getAttribute('placeholder') ||
      element.getAttribute('aria-placeholder') || element.getAttribute('data-placeholder') || '');
  return shorten(name, NAME_CHARS);
}

function generated(element, which) {
  const { content, display, visibility } = getComputedStyle(unproxied(element), which);
  // Icon fonts draw with private-use characters, which say nothing.
  const text = /"((?:[^"\\]|\\.)*)"$/.exec(content)?.[1].replace(/\\(.)/g, '$1').replace(/[\ue000-\uf8ff]/g, '') ?? '';
  return display === 'none' || visibility === 'hidden' ? '' : display === 'inline' ? text : ` ${text} `;
}

function contentText(element, subject, withHidden = false) {
  let text = generated(element, '::before');
  const shown = withHidden || styleOf(element).visibility === 'visible';
  for (const child of childrenOf(element)) {
    if (text.length > NAME_CHARS * 20) break;
    if (isText(child)) text += shown ? child.data : '';
    else if (isElement(child) && child !== subject) text += embeddedText(child, subject, withHidden);
  }
  return text + generated(element, '::after');
}

function embeddedText(element, subject, withHidden) {
  const tag = element.localName;
  if (NOT_RENDERED.has(tag) || (!withHidden && (!isRendered(element) || element.getAttribute('aria-hidden') === 'true'))) {
    return '';
  }
  const own = FIELD_TAGS.has(tag) ? nativeName(element) : element.getAttribute('aria-label') || nativeName(element);
  const inner = own || (FIELD_TAGS.has(tag) ? '' : contentText(element, subject, withHidden));
  const text = inner.trim() ? inner : element.getAttribute('title') ?? inner;
  return tag !== 'br' && /^(inline|contents)$/.test(styleOf(element).display) && !own ? text : ` ${text} `;
}

const SVG_SHAPES = words('rect circle ellipse polygon path image use');
const GROUP_TEXTS = 12; // A group with more is the whole drawing.

// A diagram's node is a shape, and its label is a sibling that is drawn over it.
function textsOver(shape) {
  if (!SVG_SHAPES.has(shape.localName)) return [];
  const texts = queryAll(parentOf(shape), 'text, foreignObject');
  if (texts.length > GROUP_TEXTS * 10) return [];
  const box = shape.getBoundingClientRect();
  const over = texts.filter((text) => {
    const { left, right, top, bottom, width, height } = text.getBoundingClientRect();
    return width && (left + right) / 2 > box.left && (left + right) / 2 < box.right && (top + bottom) / 2 > box.top &&
      (top + bottom) / 2 < box.bottom && box.height >= height * 0.8 && box.width >= width * 0.8 && precedes(shape, text);
  });
  return over.length > 3 ? [] : over;
}

// Words that are not its name, and tell a person what it is for.
function outerLabelOf(element) {
  if (element.ownerSVGElement) {
    const group = wrappersOf(element).slice(0, 2).find((at) => at.localName === 'g' && at.querySelector('text'));
    return group && group.querySelectorAll('text').length <= GROUP_TEXTS ? shorten(tidy(group.querySelector('text').textContent), 100) : '';
  }
  const select = isComboboxLike(element) && backingSelect(element);
  return select ? shorten(labelOf(select), 100) : '';
}

const containers = new WeakSet(); // They hold other controls, and have a ref to be dropped on or pointed into.

// Role and name. Something with neither goes by the text that it shows.
function describe(element) {
  let described = pass.described.get(element);
  if (!described) {
    const role = roleOf(element);
    let name = nameOf(element, role);
    if (!name && !CONTROL_ROLES.has(role) && role !== 'iframe' && !containers.has(element) && !scrollsItself(element, styleOf(element))) {
      name = shorten(tidy([element, ...textsOver(element)].map((part) => visibleText(part, 400)).join(' ')), 100);
    }
    pass.described.set(element, (described = { role, name }));
  }
  return described;
}

const isDisabled = (element) =>
  !!ancestor(element, (at) => (at === element || at.localName === 'button') && at.matches(':disabled') ||
    at.getAttribute('aria-disabled') === 'true');

const lastTicks = new WeakMap();

// A widget may cancel its input's click and keep only aria-checked true, or write that once and never again.
// Where the two differ, the one that changed last is right.
function nativeTick(input) {
  const now = { native: input.checked, aria: input.getAttribute('aria-checked') === 'true' };
  if (!input.hasAttribute('aria-checked')) return now.native;
  const last = lastTicks.get(input) ?? { ...now, follows: roleOf(input) === 'switch' && !isVisible(input) ? 'aria' : 'native' };
  const follows = now.aria !== last.aria && now.native === last.native ? 'aria' : now.native !== last.native && now.aria === last.aria ? 'native' : last.follows;
  lastTicks.set(input, { ...now, follows });
  return now[follows];
}

function checkedState(element) {
  if (element.localName === 'input' && /^(checkbox|radio)$/.test(element.type)) {
    return element.indeterminate ? 'mixed' : nativeTick(element);
  }
  const given = element.getAttribute('aria-checked') ?? element.getAttribute('aria-pressed');
  return given === null ? null : given === 'mixed' ? given : given === 'true';
}

function valueOf(element) {
  const tag = element.localName;
  if (tag === 'select') return [...element.selectedOptions].map((option) => option.label).join(', ');
  if (tag === 'input' && element.type === 'file') return [...element.files].map((file) => file.name).join(', ');
  if (tag === 'input' && element.type === 'range') return element.getAttribute('aria-valuetext') ?? element.value;
  if (tag === 'input') return /^(button|submit|reset|image|checkbox|radio)$/.test(element.type) ? '' : element.value;
  if (editorSurface(element)) return isTerminal(element) ? '' : drawnText(editorSurface(element));
  if (tag === 'textarea' || tag === 'progress' || tag === 'meter') return String(element.value);
  if (element.isContentEditable) return editableText(element);
  return element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? '';
}
