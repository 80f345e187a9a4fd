// The page as text, markup and links. A child frame leaves a mark that Python replaces with its content.

const FRAME_MARK = '\0';
const KEPT_ATTRIBUTES = ['alt', 'title', 'colspan', 'rowspan', 'start', 'role', 'lang'];
const VOID_TAGS = words('br hr img');
const SKIPPED_MARKUP = words('input select textarea svg canvas video audio object embed');

const isSeen = (element) => isRendered(element) && !isConcealed(element, styleOf(element));
const frameMark = (element) => (frameIds.has(element) ? FRAME_MARK + frameIds.get(element) + FRAME_MARK : '');
const isFrame = (element) => /^i?frame$/.test(element.localName);
const escapeMarkup = (text) => text.replaceAll(FRAME_MARK, '').replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

// In the result, \n ends a line, \t ends a cell and \u00a0 is a space that must be kept.
function visibleText(element, limit = Infinity, withFrames = false) {
  const parts = [];
  let size = 0;
  const visit = (at) => {
    const style = styleOf(at);
    const display = style.display;
    const edge = at.localName === 'br' ? '\n' : display === 'table-cell' || /^(inline|contents)$/.test(display) ? '' : display.startsWith('inline') ? ' ' : '\n';
    parts.push(edge);
    if (isFrame(at)) parts.push(withFrames ? frameMark(at) : '');
    else if (at.localName === 'select') parts.push(valueOf(at));
    else if (at.localName === 'input') parts.push(nativeName(at));
    else if (!OPAQUE_TAGS.has(at.localName) && style.contentVisibility !== 'hidden') {
      for (const child of childrenOf(at)) {
        if (size > limit) break;
        if (isElement(child) && isSeen(child)) visit(child);
        else if (isText(child) && showsOwnText(style)) {
          const text = child.data.replaceAll(FRAME_MARK, '');
          parts.push(/^(pre|break)/.test(style.whiteSpace) ? text.replace(/[ \t]/g, '\u00a0') : text.replace(/\s+/g, ' '));
          size += text.trim().length;
        }
      }
    }
    parts.push(display === 'table-cell' ? '\t' : edge);
  };
  visit(element);
  return parts.join('');
}

function pageText(element) {
  const lines = visibleText(element, Infinity, true).replace(/ *\n\s*\t/g, '\t').split('\n');
  const tidied = lines.map((line) => line.replace(/ +/g, ' ').replace(/ ?\t ?/g, '\t').replace(/^ |[ \t]+$/g, ''));
  return tidied.filter(Boolean).join('\n').replaceAll('\u00a0', ' ');
}

function visibleMarkup(element) {
  const tag = element.localName;
  if (isFrame(element)) return frameMark(element);
  if (SKIPPED_MARKUP.has(tag)) return tag === 'select' ? escapeMarkup(valueOf(element)) : '';
  const style = styleOf(element);
  const name = /^[a-z][a-z0-9]*$/.test(tag) && !/^(slot|body|form)$/.test(tag) ? tag : /^(inline|contents)/.test(style.display) ? 'span' : 'div';
  const attributes = KEPT_ATTRIBUTES.filter((key) => element.hasAttribute(key)).map((key) => [key, element.getAttribute(key)]);
  if (tag === 'a' && /^(https?|mailto|tel):/.test(element.href)) attributes.push(['href', element.href]);
  if (tag === 'img' && /^https?:/.test(element.src)) attributes.push(['src', element.src]);
  const open = `<${name}${attributes.map(([key, value]) => ` ${key}="${escapeMarkup(value)}"`).join('')}>`;
  if (VOID_TAGS.has(name)) return open;
  const inner = childrenOf(element).map((child) =>
    isElement(child) ? (isSeen(child) ? visibleMarkup(child) : '') : isText(child) && showsOwnText(style) ? escapeMarkup(child.data) : '');
  return `${open}${inner.join('')}</${name}>`;
}

function linksIn(scope) {
  return select('a[href]').filter((link) => contains(scope, link) && isVisible(link))
    .map((link) => ({ text: describe(link).name, href: typeof link.href === 'string' ? link.href : link.getAttribute('href') }));
}

// Frameworks copy a password field's value into its attribute.
function markupOf(element, inner) {
  let markup = inner ? element.innerHTML : element.outerHTML;
  const serialized = (value) => Object.assign(document.createElement('input'), { defaultValue: value }).outerHTML.slice(7, -1);
  for (const field of [element, ...element.querySelectorAll('input')].filter(isPassword)) {
    if (field.defaultValue) markup = markup.replaceAll(serialized(field.defaultValue), 'value="••••••••"');
  }
  return markup;
}

function content(id, form) {
  const scope = id ? trusted(id) : form === 'html' ? document.documentElement : document.body ?? document.documentElement;
  if (!scope) return form === 'links' ? [] : '';
  return { text: pageText, visibleHtml: visibleMarkup, links: linksIn, html: markupOf }[form](scope);
}

const DEFAULT_STYLES = ['display', 'visibility', 'position', 'color', 'background-color', 'font-family', 'font-size', 'font-weight', 'width', 'height', 'opacity'];

function inspect(id, what, detail) {
  const element = trusted(id);
  const field = fieldFor(element);
  switch (what) {
    case 'text': return isRendered(element) ? pageText(element).replace(/\0.*?\0/g, '') : '';
    case 'html': return markupOf(element, true);
    case 'value': return isPassword(field) && field.value ? '••••••••' : field.localName === 'select' && !field.multiple || kindOf(field) === 'toggle' ? field.value ?? null : valueOf(field);
    case 'attr': return isPassword(element) && detail.toLowerCase() === 'value' && element.defaultValue ? '••••••••' : element.getAttribute(detail);
    case 'styles': return Object.fromEntries((detail?.split(',') ?? DEFAULT_STYLES).map((name) => [name.trim(), styleOf(element).getPropertyValue(name.trim())]));
    case 'visible': return isShown(element);
    case 'enabled': return !isDisabled(field);
    case 'checked': return checkedState(field) === true;
    case 'editable': return /text|direct|select/.test(kindOf(field)) && !isDisabled(field) && !field.readOnly;
    case 'focused': return contains(element, focusedElement());
    default: return factsOf(id);
  }
}
