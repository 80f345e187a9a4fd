// What surrounds an element, in words that outlast a redesign: the text of its row, and the title of its section.

const TITLED_ROLES = words('dialog alertdialog group radiogroup region form navigation tabpanel table article');
const PAGE_PARTS = words('banner contentinfo complementary');
const RECORD_ROLES = words('row listitem option treeitem');
const CHOICE_ROLES = words('option treeitem menuitem menuitemradio menuitemcheckbox tab');

// Case, spacing and punctuation are no change, except where they are the meaning: 1.5 and 15, C++ and C#, + and −.
function spelled(text) {
  const plain = text.normalize('NFKC').toLowerCase();
  if (!/[\p{L}\p{N}]/u.test(plain)) return plain.replace(/\s/g, '');
  return plain.match(/[\p{L}\p{N}+%\p{Sc}]\p{M}*|(?<=\p{L})#|(?<=\d)[^\p{L}\p{N}](?=\d)|(?<![\p{L}\p{N}])[-−](?=\d)/gu).join('');
}

const childElements = (parent) => Array.from(parent?.children ?? [], (child) => unclobbered(child));
const siblingsOf = (element) => childElements(unclobbered(element.parentNode));
const isEntryField = (element) => /^(text|direct|select|file)$/.test(kindOf(element));

// The children of a container that are, or only wrap, a heading.
function headersIn(container) {
  pass.headers ??= new Map();
  if (!pass.headers.has(container)) {
    const headers = [];
    for (const child of childrenOf(container).filter(isElement)) {
      const heading = child.matches(HEADINGS) ? child : child.querySelector(HEADINGS);
      if (!heading || !isVisible(heading)) continue;
      const onlyWraps = rowPieces(child).every((piece) => piece.weak || contains(heading, piece.from));
      const holdsBody = child.localName !== 'header' && child.querySelector('input, select, textarea');
      if ((onlyWraps || child.localName === 'header') && !holdsBody) headers.push({ child, heading });
    }
    pass.headers.set(container, headers);
  }
  return pass.headers.get(container);
}

// The nearest title above it, and what that is the title of.
function sectionOf(element) {
  for (let from = element, at; (at = parentOf(from)); from = at) {
    const role = roleOf(at);
    const whole = TITLED_ROLES.has(role) || /^(section|form)$/.test(at.localName);
    const headers = headersIn(at).filter(({ child }) => child !== from);
    const before = headers.findLast(({ child }) => precedes(child, from));
    const header = before ?? (whole && headers.length === 1 ? headers[0] : null);
    const title = (whole && (labelOf(at) || tidy(nativeName(at) ?? ''))) || (header && describe(header.heading).name);
    if (title || PAGE_PARTS.has(role)) return { title: title || role, container: at, whole: whole || PAGE_PARTS.has(role) };
  }
  return null;
}

// The other choices of a list or a menu say nothing about this one, and change with each search.
const isInNeighbour = (node, element) => !!ancestor(parentOf(node), (at) => CHOICE_ROLES.has(roleOf(at)) && !contains(at, element));

// A field's label is that field's name, which may be reworded, so it does not identify the row.
function surroundings(element, pieces) {
  const own = labelsOf(element);
  const others = pieces.filter(({ from }) => ![element, ...own].some((part) => contains(part, from)) && !isInNeighbour(from, element));
  const labelsField = ({ from }) => {
    const control = parentElementOf(from)?.closest('label')?.control;
    return !!control && isEntryField(control);
  };
  const firm = others.filter((piece) => !piece.weak && !labelsField(piece) && !/^now$/i.test(piece.text)); // As in "Modified: now".
  const plain = firm.filter(({ from }) => !parentElementOf(from)?.closest('a, label'));
  return { pieces: firm, firm: firm.map(keyOf), plain: plain.map(keyOf), all: others.map(keyOf) };
}

// With no twin to bound it, its row is an evident one, or else the least part of the page that says something.
function loneRow(element) {
  let row = parentOf(element);
  while (row && !surroundings(element, rowPieces(row)).firm.length && !RECORD_ROLES.has(roleOf(row))) row = parentOf(row);
  return ancestor(parentOf(element), (at) => ROW_ROLES.has(roleOf(at))) ?? row ?? element;
}

// A row with no element of its own is what lies since the previous twin.
function flatPieces(row, holders) {
  const nodes = [row];
  for (let at = unclobbered(row.previousSibling); at && !holders.has(at) && nodes.length < ROW_PIECES; at = unclobbered(at.previousSibling)) nodes.unshift(at);
  return piecesOf(nodes);
}

// For elements of one role and name.
function contextsFor(twins) {
  const rows = twins.length > 1 ? rowsOf(twins) : [{ row: loneRow(twins[0]), flat: false }];
  const holders = new Set(rows.map(({ row }) => row));
  return rows.map(({ row, flat }, index) => {
    const element = twins[index];
    const evident = ROW_ROLES.has(roleOf(row));
    const found = surroundings(element, flat && !evident ? flatPieces(row, holders) : rowPieces(row));
    const isRegion = !evident && (found.firm.length > ROW_PIECES / 2 || row === document.body || roleOf(row) === 'main');
    return { element, row, flat: flat && !evident, section: sectionOf(element), ...(isRegion ? { pieces: [], firm: [], plain: [], all: [] } : found) };
  });
}

// Whether each wanted text is one piece, or a few in a row: new markup may split a text.
function holdsTexts(pieces, wanted) {
  const keys = pieces.map(spelled);
  const runs = new Set(keys.flatMap((_, at) => [1, 2, 3].map((length) => keys.slice(at, at + length).join(''))));
  return wanted.every((text) => runs.has(spelled(text)));
}

// Where a text has the words that were searched for, or -1. A number is never cut short: 1 is not 19.
function placeOfWords(text, searched, mayBeCut = false) {
  const [whole, part] = [text, searched].map((each) => ` ${each.normalize('NFKC').toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join(' ') ?? ''}`);
  return part.trim() ? `${whole} `.indexOf(mayBeCut && !/\d$/.test(part) ? part : `${part} `) : -1;
}

function inContext(meaning, context) {
  const { row = [], section, toldBy } = meaning;
  if (section !== undefined && spelled(context.section?.title ?? '') !== spelled(section)) return false;
  if (!isInColumn({ row, column: meaning.column }, context)) return false;
  if (toldBy === 'rowStart') return context.firm.some((text) => placeOfWords(text, row[0] ?? '') === 0);
  // A flat row may have swallowed a neighbour that lost its own control, so part of one proves nothing.
  if (toldBy === 'wholeRow' || (context.flat && row.length && toldBy !== 'rowValues')) {
    return context.firm.map(spelled).join('\n') === row.map(spelled).join('\n');
  }
  return holdsTexts(toldBy === 'rowValues' ? context.all : [...context.firm, context.section?.title ?? ''], row);
}

// One of a list of like things that each go by their own name, whatever their role.
function isChoice(element) {
  const alike = (other) => other && other.localName === element.localName && other.classList[0] === element.classList[0] &&
    roleOf(other) === roleOf(element) && (isListening(other) === isListening(element)) && styleOf(other).cursor === styleOf(element).cursor;
  const siblings = siblingsOf(element);
  const isListed = /^(generic|listitem|row)$/.test(roleOf(element)) && siblings.length > 1 && siblings.every(alike) &&
    ![...unclobbered(element.parentNode).childNodes].some((node) => isText(node) && node.data.trim());
  return describe(element).name !== '' && (isListed || roleOf(element) === 'option');
}

// What must stay around an element that has no twin: the record, card or dialog that it acts on.
function loneSetting(own) {
  const { element, row, firm, plain, section } = own;
  const role = roleOf(row);
  if (isChoice(element) && !ancestor(element, (at) => /^(row|dialog|alertdialog)$/.test(roleOf(at)))) return {};
  if (RECORD_ROLES.has(role)) {
    const isTitle = roleOf(element) === 'link' && contains(element, rowPieces(row).find((piece) => !piece.weak)?.from);
    return isTitle ? {} : identifyingSettings(own, [own]).next().value ?? {};
  }
  if (isEntryField(element)) return {};
  if (ROW_ROLES.has(role)) return section && contains(row, section.container) ? { section: section.title } : { row: firm.slice(0, 1) };
  const alike = (other) => other !== row && other.localName === row.localName && other.className === row.className;
  const repeated = row.className && siblingsOf(row).some(alike);
  if (repeated) return { row: firm.slice(0, 1) };
  if ([...row.querySelectorAll('input, select, textarea')].some(isEntryField)) return {}; // It sends a form.
  // A few words beside a button are most likely what it acts on.
  const captioned = roleOf(element) !== 'link' && plain.length <= 3 && !row.querySelector(HEADINGS);
  return isRow(row) ? { row: firm.slice(0, 1) } : captioned ? { row: plain.slice(0, 1) } : {};
}

const withoutOrdinal = (texts, row) =>
  (texts.length > 1 && /^#?\d+\.?$/.test(texts[0]) && parseInt(texts[0].replace('#', '')) === ordinalOf(row) ? texts.slice(1) : texts);

// Ways to tell one of several twins from the rest, the most durable first.
function* twinSettings(own, contexts) {
  const { element, row, firm, section } = own;
  const telling = (texts, key) => {
    const counts = tally(contexts.flatMap((context) => [...new Set(context[key].map(spelled))]));
    // A card repeats its wording, which may change. A cell holds data, even where every row has the same today.
    return texts.filter((text) => counts.get(spelled(text)) < contexts.length || (roleOf(row) === 'row' && own.plain.includes(text)));
  };
  const titled = section ? { section: section.title } : {};
  const inRecord = ancestor(element, (at) => RECORD_ROLES.has(roleOf(at)) || roleOf(at) === 'article');
  if (section && !inRecord && (section.whole || isEntryField(element))) {
    const alone = contexts.filter((context) => context.section?.container === section.container).length === 1;
    if (alone || isEntryField(element)) {
      // An anchor of its own lets the title be reworded, unless it may only number the sections.
      const isOwn = (key, value) => value && !/\d/.test(value) && contexts.every((other) => other === own || anchorOf(other.element, key) !== value);
      const toldBy = ['fieldName', 'testid'].find((key) => isOwn(key, anchorOf(element, key)));
      yield toldBy ? { ...titled, toldBy } : titled;
    }
  }
  if (!own.flat) {
    yield* identifyingSettings(own, contexts);
    for (const texts of [withoutOrdinal(firm, row), firm]) {
      yield { row: telling(texts, 'firm') };
      yield { row: texts, ...titled };
    }
  }
  yield { row: firm, toldBy: 'wholeRow' };
  yield { row: firm, ...titled, toldBy: 'wholeRow' };
  for (const toldBy of ['fieldName', 'href', 'testid']) yield { toldBy };
  yield { row: telling(own.all, 'all'), toldBy: 'rowValues' };
  yield { toldBy: 'id' };
}
