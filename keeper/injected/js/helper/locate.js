// The elements that a target describes.

const folded = (text) => tidy(text).toLowerCase();
const escapeForPattern = (text) => text.replace(/[.*+?^${}()|[\]\\/]/g, '\\$&');

// 2 for the whole text, 1 for whole words of it, else 0. "Save" must not find "Unsaved", nor "Item 1" "Item 12".
function textMatcher(wanted, anywhere) {
  const text = folded(wanted);
  const edge = (char) => !anywhere && /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{N}]/u.test(char);
  const before = edge(text[0]) ? '(?<![\\p{L}\\p{N}])' : '';
  const after = edge(text.at(-1)) ? '(?![\\p{L}\\p{N}])' : '';
  const part = new RegExp(before + escapeForPattern(text) + after, 'u');
  return (found) => ((found = folded(found ?? '')) === text ? 2 : part.test(found) ? 1 : 0);
}

function select(selector) {
  try {
    return allRoots().flatMap((root) => queryAll(root, selector));
  } catch {
    throw new Refusal('badSelector');
  }
}

function innermost(matches) {
  const outer = new Set();
  for (const { element } of matches) {
    for (let at = parentOf(element); at && !outer.has(at); at = parentOf(at)) outer.add(at);
  }
  return matches.filter(({ element }) => !outer.has(element));
}

const isControl = (element) => CONTROL_ROLES.has(roleOf(element));
const isWholeControl = (element) => isControl(element) && roleOf(element) !== 'listbox'; // Any point of it does the same.
const TEST_ID_ATTRIBUTES = ['data-testid', 'data-test-id', 'data-test'];
const testIdOf = (element) => TEST_ID_ATTRIBUTES.map((name) => element.getAttribute(name)).find(Boolean) ?? null;

function locate(target) {
  let matches = select(target.selector ?? 'body, body *, :host *').map((element) => ({ element, exact: true }));
  const keep = (test) => (matches = matches.filter(({ element }) => test(element)));
  const keepText = (wanted, read) => {
    if (wanted === undefined) return;
    const match = textMatcher(wanted);
    matches = matches.filter((found) => {
      const quality = match(read(found.element));
      found.exact &&= quality === 2;
      return quality;
    });
  };
  if (target.testid !== undefined) keep((element) => testIdOf(element) === target.testid);
  if (target.role !== undefined) keep((element) => roleOf(element) === target.role.toLowerCase());
  else if (target.name !== undefined && target.selector === undefined) keep((element) => isControl(element) || isListening(element));
  keepText(target.name, (element) => describe(element).name);
  keepText(target.label, (element) => {
    const own = labelOf(element);
    return own && textMatcher(target.label)(own) ? own : isComboboxLike(element) ? outerLabelOf(element) : '';
  });
  keepText(target.placeholder, (element) => element.getAttribute('placeholder') ?? element.getAttribute('data-placeholder'));
  if (target.has_text !== undefined) {
    // A first word in the raw text is a cheap test that spares most elements the costly one.
    const first = folded(target.has_text).split(' ')[0];
    const hosts = allRoots().length > 1;
    keep((element) => !NOT_RENDERED.has(element.localName) &&
      (hosts || (element.textContent + (nativeName(element) ?? '')).toLowerCase().includes(first)));
    keepText(target.has_text, (element) => (element.localName === 'input' ? nativeName(element) : visibleText(element)));
    if (Object.keys(target).length === 1) {
      matches = innermost(matches).map((found) => ({ ...found, element: ancestor(found.element, isWholeControl) ?? found.element }));
    } else if (target.selector === undefined) matches = innermost(matches);
  }
  const elements = [...new Set(matches.map((found) => found.element))];
  const exact = new Set(matches.filter((found) => found.exact).map((found) => found.element));
  return identify(elements).map((found, index) => ({ ...found, exact: exact.has(elements[index]), visible: isShown(elements[index]) }));
}

function identify(elements) {
  let ids = new Map(elements.map((element) => [element, validId(element)]));
  if ([...ids.values()].includes(0)) {
    const walk = new Walk(elements);
    walk.run(document.body ?? document.documentElement);
    ids = issueIds([...new Set([...walk.acting, ...elements])]);
  }
  return elements.map((element) => ({ id: ids.get(element), ...describe(element), row: records.get(ids.get(element)).rowText }));
}
