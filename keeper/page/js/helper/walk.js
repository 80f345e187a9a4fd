// One pass over the page, giving a tree of nodes ({element, role, name, acts, children}) and runs of text.

const UNLISTED_ROLES = words('generic paragraph rowgroup separator none document application');
const CELL_ROLES = words('cell gridcell columnheader rowheader');
const OPAQUE_TAGS = words('input select textarea iframe frame img canvas video audio progress meter');
const GRAB_CURSOR = /^(pointer|grab|grabbing|move|[a-z]+-resize)$/;
const BREAK = '\n';

const isScroller = (element, style) =>
  element !== document.body && element !== document.documentElement &&
  ((/auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight + 1) ||
    (/auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth + 1));

const isListening = (element) => listeners.get(element)?.length > 0 || element.hasAttribute('onclick');

// A control that is hidden so that its label can be styled in its place.
const standInFor = (element) =>
  element.localName === 'input' && /^(checkbox|radio|file)$/.test(element.type) ? labelsOf(element).find(isVisible) : null;

// The like children for which a container listens, or null if it listens for itself.
function delegatedItems(container) {
  let items = [container];
  while (items.length === 1 || items.at(-1)?.localName === 'tbody') {
    const children = childrenOf(items.at(-1));
    if (children.some((child) => isText(child) && child.data.trim())) return null;
    items = children.filter((child) => isElement(child) && isRendered(child));
  }
  const kind = (item) => `${item.localName} ${item.classList[0] ?? Object.keys(item.dataset ?? {})[0] ?? ''}`;
  const telling = items.length && (/^(li|tr)$/.test(items[0].localName) || !kind(items[0]).endsWith(' '));
  return telling && items.every((item) => kind(item) === kind(items[0])) ? items : null;
}

class Walk {
  acting = []; // Every element that gets a ref.
  delegated = new Set();
  maps = new Set();

  constructor(also = []) {
    this.also = new Set(also);
  }

  run(root) {
    const out = [];
    this.visit(root, out, { cursor: 'auto', inActing: false, muted: false });
    return out;
  }

  visit(element, out, outer) {
    const tag = element.localName;
    if (NOT_RENDERED.has(tag) || tag === 'area') return;
    const style = styleOf(element);
    const display = style.display;
    if (display === 'none' || isConcealed(element, style)) {
      const overlaid = FIELD_TAGS.has(tag) && style.opacity === '0' && hasBox(element) && element.type !== 'text';
      if (!overlaid && !standInFor(element)) return;
    } else if (tag === 'br') {
      return void out.push(BREAK);
    }
    const shown = style.visibility === 'visible' || !!standInFor(element);
    const role = shown ? roleOf(element) : 'generic';
    const cursor = style.cursor;
    const acts = shown && this.acts(element, role, style, cursor !== outer.cursor && GRAB_CURSOR.test(cursor), outer);
    const listed = acts || !UNLISTED_ROLES.has(role);
    const block = !display.startsWith('inline') && display !== 'contents';
    const children = listed ? [] : out;
    if (listed) out.push({ element, role, acts, children, block });
    else if (display !== 'inline' && display !== 'contents') out.push(block ? BREAK : ' ');
    if (acts || this.also.has(element)) this.acting.push(element);
    if (!OPAQUE_TAGS.has(tag) && !(role === 'textbox' && element.isContentEditable) && style.contentVisibility !== 'hidden') {
      const muted = outer.muted || (tag === 'label' && namesListedControl(element));
      this.visitChildren(element, style, children, { cursor, inActing: outer.inActing || acts === true, muted });
    }
    if (tag === 'img' && element.useMap && shown) this.visitAreas(element, out);
    if (!listed && display !== 'inline' && display !== 'contents') out.push(block ? BREAK : ' ');
  }

  visitAreas(image, out) {
    const map = [...image.getRootNode().querySelectorAll('map')].find((each) => usesMap(image, each));
    if (!map || this.maps.has(map)) return;
    this.maps.add(map);
    for (const area of map.querySelectorAll('area[href]')) {
      out.push({ element: area, role: 'link', acts: true, children: [], block: false });
      this.acting.push(area);
    }
  }

  visitChildren(element, style, out, inner) {
    let showsText;
    for (const child of childrenOf(element)) {
      if (isElement(child)) this.visit(child, out, inner);
      else if (isText(child) && !inner.muted) {
        const text = child.data;
        if (!/\S/.test(text)) out.push(' ');
        else if ((showsText ??= showsOwnText(style))) out.push(text.replaceAll(BREAK, ' '));
      }
    }
  }

  // True, 'scrolls' or false.
  acts(element, role, style, newCursor, outer) {
    if (CONTROL_ROLES.has(role) || this.delegated.has(element)) return true;
    if (element === document.body || element === document.documentElement) return false;
    if (element.localName === 'label' && element.control) return false;
    if (isListening(element) && !ancestor(parentOf(element), (at) => /^(a|button)$/.test(at.localName))) {
      const items = !newCursor && delegatedItems(element);
      if (!items) return GRAB_CURSOR.test(style.cursor) || element.childElementCount < 3 || 'listens';
      for (const item of items) if (!holdsOnlyAControl(item)) this.delegated.add(item);
    }
    if (element.getAttribute('draggable') === 'true' || (newCursor && !outer.inActing && !outer.muted)) return true;
    if (style.overflowY !== 'visible' && isScroller(element, style)) return 'scrolls';
    return !outer.inActing && element.getAttribute('tabindex') !== null && element.tabIndex >= 0 && 'focuses';
  }
}

function holdsOnlyAControl(item) {
  const control = item.querySelector('a[href], button, input, select');
  return !!control && tidy(control.textContent) === tidy(item.textContent);
}

// Such a label's text is already on its control's line.
function namesListedControl(label) {
  const control = label.control;
  return !!control && !control.hasAttribute('aria-label') && !control.hasAttribute('aria-labelledby') &&
    label.textContent.length < NAME_CHARS && (isVisible(control) || !!standInFor(control));
}
