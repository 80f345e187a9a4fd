// Form fields: what kind one is, getting it ready for input, and reading it back.

const SET_DIRECTLY = words('date time datetime-local month week color range'); // Their pickers take no typing.
const NOT_TEXT = words('button submit reset image file hidden');

// A label or a wrapper stands for the one field that it holds.
function fieldFor(element) {
  if (FIELD_TAGS.has(element.localName) || element.isContentEditable || checkedState(element) !== null) return element;
  const inside = (rootOf(element) ?? element).querySelectorAll('input:not([type=hidden]), textarea, select, [contenteditable=true], [contenteditable=""]');
  const shown = [...inside].filter(isShown);
  return element.closest('label')?.control ?? (shown.length === 1 ? shown[0] : inside.length === 1 ? inside[0] : element);
}

function kindOf(field) {
  if (field.localName === 'select') return 'select';
  if (checkedState(field) !== null) return 'toggle';
  if (field.localName === 'input') {
    return field.type === 'file' ? 'file' : NOT_TEXT.has(field.type) ? 'other' : SET_DIRECTLY.has(field.type) ? 'direct' : 'text';
  }
  return field.localName === 'textarea' || field.isContentEditable ? 'text' : 'other';
}

// An id that was good when the input was sent still reads back, whatever the input did to the element.
function fieldOf(id) {
  const element = records.get(id)?.element.deref();
  if (!element) throw new Refusal('stale', { now: { gone: true } });
  return fieldFor(element);
}

function fieldState(id) {
  const field = fieldOf(id);
  const chosen = field.localName === 'select' ? [...field.selectedOptions] : [];
  return {
    kind: kindOf(field),
    type: field.localName === 'input' ? field.type : field.localName,
    value: field.localName === 'select' || kindOf(field) !== 'other' ? valueOf(field) : tidy(visibleText(field)),
    selected: chosen.map((option) => option.value),
    files: field.files?.length ?? 0,
    multiple: field.multiple === true,
    checked: checkedState(field),
    password: isPassword(field),
    readOnly: field.readOnly === true || field.getAttribute('aria-readonly') === 'true',
    disabled: isDisabled(field),
    connected: field.isConnected,
  };
}

// `caret` is 'all' to select the contents, 'end' to add to them, or null.
function focusField(id, caret) {
  const element = trusted(id);
  const field = caret || element.localName === 'label' ? fieldFor(element) : element;
  if (isDisabled(field)) throw new Refusal('disabled');
  const host = ancestor(field, (at) => !at.isContentEditable || isEditingHost(at));
  const hadFocus = focusedElement() === host;
  host.focus({ preventScroll: !!caret });
  if (focusedElement() !== host && !contains(host, focusedElement())) throw new Refusal(hasBox(field) ? 'unfocusable' : 'hidden');
  if (!caret || (caret === 'end' && hadFocus)) return;
  if (field.isContentEditable) getSelection().selectAllChildren(field);
  else field.select?.();
  if (caret === 'end' && kindOf(field) === 'text') {
    // Email and number fields have no setSelectionRange.
    if (field.isContentEditable) getSelection().collapseToEnd();
    else getSelection().modify('move', 'forward', 'documentboundary');
  }
}

const hasFocus = (id) => contains(ancestor(fieldOf(id), (at) => !at.isContentEditable || isEditingHost(at)), focusedElement());

function announce(field) {
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
}

function setValue(id, value) {
  const field = fieldFor(trusted(id));
  const trial = field.cloneNode();
  trial.value = value;
  const fits = field.type === 'range' ? Number(trial.value) === Number(value) && value !== ''
    : field.type === 'color' ? trial.value === value.toLowerCase() : (trial.value === '') === (value === '');
  if (!fits) throw new Refusal('badValue', { type: field.type, min: field.min, max: field.max, step: field.step });
  field.focus({ preventScroll: true });
  field.value = value;
  announce(field);
  return trial.value;
}

function selectOptions(id, wanted) {
  const field = fieldFor(trusted(id));
  const options = [...field.options];
  const chosen = wanted.map((text) => {
    const tests = [(o) => o.value === text, (o) => tidy(o.label) === tidy(text), (o) => folded(o.label) === folded(text)];
    const found = tests.map((test) => options.filter(test)).find((matches) => matches.length) ?? [];
    const listed = (some) => some.slice(0, 30).map((option) => ({ value: option.value, label: option.label }));
    if (!found.length) throw new Refusal('noOption', { wanted: text, options: listed(options) });
    if (new Set(found.map((option) => option.value)).size > 1) throw new Refusal('twinOptions', { wanted: text, options: listed(found) });
    if (found[0].matches(':disabled')) throw new Refusal('disabledOption', { wanted: text });
    return found[0];
  });
  field.focus({ preventScroll: true });
  if (!field.multiple && chosen.length) chosen[0].selected = true;
  else for (const option of options) option.selected = chosen.includes(option);
  announce(field);
  return options.filter((option) => chosen.includes(option)).map((option) => option.value);
}
