// The visible fields and buttons, each with a selector that matches it alone. Values are left out.
() => {
  /** @type {(text: string | null | undefined) => string} */
  const tidy = (text) => (text ?? '').replace(/\s+/g, ' ').trim();
  /** @type {(label: HTMLLabelElement) => string} */
  const labelText = (label) => {
    const copy = /** @type {HTMLLabelElement} */ (label.cloneNode(true));
    for (const field of copy.querySelectorAll('select, textarea')) field.remove();
    return copy.textContent;
  };
  /** @type {(element: Element) => string} */
  const selectorOf = (element) => {
    const tag = element.localName;
    const [id, name] = ['id', 'name'].map((key) => element.getAttribute(key));
    const short = [id && `#${CSS.escape(id)}`, name && `${tag}[name="${CSS.escape(name)}"]`];
    const unique = short.find((selector) => selector && document.querySelectorAll(selector).length === 1);
    const parent = element.parentElement;
    if (unique || !parent) return unique ?? ':root';
    return `${selectorOf(parent)} > ${tag}:nth-child(${[...parent.children].indexOf(element) + 1})`;
  };
  /** @type {NodeListOf<HTMLInputElement>} */
  const controls = document.querySelectorAll('input, select, textarea, button');
  return [...controls]
    .filter((element) => element.type !== 'hidden' && element.checkVisibility?.() !== false)
    .map((element) => ({
      tag: element.localName,
      type: element.type,
      name: element.name,
      id: element.id,
      label: tidy([...(element.labels ?? [])].map(labelText).join(' ') || element.getAttribute('aria-label') || element.placeholder),
      text: tidy(element.localName === 'button' ? element.innerText : /^(submit|button|reset)$/.test(element.type) ? element.value : ''),
      selector: selectorOf(element),
    }));
}
