// Joins the helper's scope on an engine that lays nothing out, and replaces what depends on geometry.

// Properties that such an engine does not compute read as empty.
const INITIAL_STYLE = {
  display: 'inline', visibility: 'visible', opacity: '1', position: 'static', overflowX: 'visible', overflowY: 'visible',
  cursor: 'auto', backgroundImage: 'none', textShadow: 'none', color: 'rgb(0, 0, 0)', whiteSpace: 'normal',
};
const TAG_STYLE = {
  td: { display: 'table-cell' }, th: { display: 'table-cell' }, pre: { whiteSpace: 'pre' }, button: { display: 'inline-block' },
};

unclobbered = (node) => node; // A form's fields hide none of its properties.

styleOf = (element) => {
  let style = pass.styles.get(element);
  if (!style) {
    const computed = getComputedStyle(element);
    const read = (known, name) => {
      if (name === 'getPropertyValue') return (property) => computed.getPropertyValue(property);
      const value = computed[name];
      const byTag = name === 'display' && value === 'none' ? null : TAG_STYLE[element.localName]?.[name];
      return byTag ?? (value || INITIAL_STYLE[name] || '');
    };
    pass.styles.set(element, (style = new Proxy({}, { get: (known, name) => (known[name] ??= read(known, name)) })));
  }
  return style;
};

isConcealed = (element, style) =>
  style.opacity === '0' ||
  (style.position !== 'static' && (parseFloat(style.left) < -FAR_AWAY || parseFloat(style.top) < -FAR_AWAY));

isRoomy = () => true;
gapBetween = () => 0;
isOverlaid = (element) => FIELD_TAGS.has(element.localName) && element.type !== 'text' && styleOf(element).opacity === '0' && hasBox(element);
drawnText = (surface) => editableText(surface);
copiedText = () => null;

hasBox = (element) =>
  element.isConnected && styleOf(element).visibility === 'visible' &&
  !ancestor(element, (at) => !isRendered(at) || (parentOf(at)?.localName === 'details' && !childrenOf(parentOf(at)).includes(at)));

// There is no :host selector.
const selectByCss = select;
select = (selector) =>
  selector.endsWith(', :host *')
    ? allRoots().flatMap((root) => [...root.querySelectorAll(root === document ? 'body, body *' : '*')])
    : selectByCss(selector);

elementAt = (x, y) => document.elementFromPoint(x, y); // Shadow roots have no hit test.

let aimed = null;

// `direct` says that the engine's own hit test would send the pointer elsewhere.
METHODS.aim = (id, { enabled }) => {
  const element = trusted(id);
  const [surface] = surfacesOf(element);
  if (!surface) throw new Refusal('hidden');
  if (enabled && isDisabled(element)) throw new Refusal('disabled');
  const box = surface.getBoundingClientRect();
  const [x, y] = [box.left + Math.min(box.width / 2, 2), box.top + Math.min(box.height / 2, 2)];
  const direct = window !== top || !reaches(elementAt(x, y), element);
  records.get(id).aimed = { surface: new WeakRef(surface), place: placeOf(surface), x, y, offset: null };
  aimed = { id, surface, direct };
  return { x, y, direct };
};

METHODS.arm = (id) => {
  const link = ancestor(trusted(id), (at) => at.localName === 'a' && at.hasAttribute('href'));
  if (link?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: link.href };
  const { form, type } = trusted(id);
  if (type === 'submit' && form?.getAttribute('target')?.toLowerCase() === '_blank') return { opens: form.action };
  return aimed.direct ? null : arm(id, false);
};
METHODS.liftPoint = (frameId, x, y) => frameElement(frameId) && { x, y };

const BUTTON_NUMBERS = { left: 0, middle: 1, right: 2 };
const bubbling = { bubbles: true, cancelable: true, composed: true };

function sendMouse(type, details) {
  const Kind = type.startsWith('pointer') ? globalThis.PointerEvent ?? MouseEvent : MouseEvent;
  return aimed.surface.dispatchEvent(new Kind(type, { ...bubbling, ...details }));
}

METHODS.pointAt = () => ['pointerover', 'mouseover', 'pointermove', 'mousemove'].forEach((type) => sendMouse(type));

let directRefusal = null;

// The last look and the press happen in one turn, so the page cannot change between them.
METHODS.pressButton = (name, down, count) => {
  const details = { button: BUTTON_NUMBERS[name], detail: count };
  if (down && count === 1) {
    directRefusal = null;
    try {
      if (isDisabled(trusted(aimed.id))) throw new Refusal('disabled');
    } catch (error) {
      directRefusal = error.refusal;
    }
  }
  if (directRefusal) return;
  sendMouse(down ? 'pointerdown' : 'pointerup', details);
  if (sendMouse(down ? 'mousedown' : 'mouseup', details) && down) aimed.surface.focus?.();
  if (down) return;
  sendMouse({ left: 'click', middle: 'auxclick', right: 'contextmenu' }[name], details);
  if (name === 'left' && count === 2) sendMouse('dblclick', details);
};

METHODS.disarm = (mustHear) => {
  if (!aimed?.direct) return disarm(mustHear);
  if (!directRefusal) acted(aimed.id);
  return directRefusal;
};

// Frameworks watch the element's own `value`, and would take a change through it for one of theirs.
const setUnwatched = (field, value) => Reflect.set(Object.getPrototypeOf(field), 'value', value, field);

METHODS.setValue = (id, value) => {
  const field = fieldFor(trusted(id));
  const watcher = Object.getOwnPropertyDescriptor(field, 'value');
  delete field.value;
  try {
    return setValue(id, value);
  } finally {
    if (watcher) Object.defineProperty(field, 'value', watcher);
  }
};

function edit(text, inputType, deletesBack) {
  const field = focusedElement();
  const details = { ...bubbling, inputType, data: text || null };
  if (!field || kindOf(field) !== 'text' || field.readOnly) return;
  if (!field.dispatchEvent(new InputEvent('beforeinput', details))) return;
  if (field.isContentEditable) {
    field.textContent = (replacing === field ? '' : field.textContent) + text;
  } else {
    const end = field.selectionEnd ?? field.value.length;
    let start = replacing === field ? 0 : field.selectionStart ?? end;
    if (deletesBack && start === end) start -= [...field.value.slice(0, end)].at(-1)?.length ?? 0;
    const head = field.value.slice(0, start) + text;
    setUnwatched(field, head + (replacing === field ? '' : field.value.slice(end)));
    if (field.selectionStart != null) field.setSelectionRange(head.length, head.length);
  }
  replacing = null;
  field.dispatchEvent(new InputEvent('input', { ...details, cancelable: false }));
}

let replacing = null; // The field whose whole contents are selected.

METHODS.focusField = (id, caret) => {
  const hadCaret = focusField(id, caret);
  const field = focusedElement();
  replacing = caret === 'all' ? field : null;
  if (caret === 'end' && field.selectionStart != null) field.setSelectionRange(field.value.length, field.value.length);
  return hadCaret;
};

METHODS.insertText = (text) => edit(text, 'insertText', false);

METHODS.pressKey = (key, code, text, down) => {
  const field = focusedElement() ?? document.body;
  if (!field.dispatchEvent(new KeyboardEvent(down ? 'keydown' : 'keyup', { ...bubbling, key, code })) || !down) return;
  if (key === 'Enter' && field.localName === 'input') field.form?.requestSubmit();
  else if (key === 'Backspace' || key === 'Delete') edit('', 'deleteContentBackward', key === 'Backspace');
  else if (text) edit(text.replace('\r', '\n'), 'insertText', false);
};

// A frame that is never seen, for reaching another origin's storage from the only page there is.
let visitor = null;
METHODS.visit = (url) => {
  visitor?.remove();
  if (!url) return;
  visitor = Object.assign(document.createElement('iframe'), { src: url });
  visitor.style.display = 'none';
  document.documentElement.append(visitor);
};
