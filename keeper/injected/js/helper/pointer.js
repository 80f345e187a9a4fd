// Finding a point where input really reaches an element, and making sure that it did.

const SPOTS = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.5, 0.2], [0.5, 0.8], [0.08, 0.15], [0.92, 0.15], [0.08, 0.85], [0.92, 0.85]];
const GUARDED_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];
const WRITTEN_TEXTS = 500;
const FRAME_MS = 100; // A frame that is off screen may never be drawn.

const nextFrame = () => new Promise((resolve) => {
  requestAnimationFrame(resolve);
  setTimeout(resolve, FRAME_MS);
});

const placeOf = (element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x, y, width, height].join();
};

// A canvas may take its pointer events through a clear layer of its own size.
function isEventLayer(hit, canvas) {
  if (canvas.localName !== 'canvas' || !hit || isControl(hit) || hit.textContent.trim() || !wrappersOf(canvas).some((at) => contains(at, hit))) return false;
  const [over, under] = [visiblePart(hit), visiblePart(canvas)];
  return !!over && !!under && styleOf(hit).backgroundColor === 'rgba(0, 0, 0, 0)' && over.width < under.width + 20 && over.height < under.height + 20;
}

const liesOn = (hit, surface) => !!hit && (contains(surface, hit) || isEventLayer(hit, surface));

// Whether input at `hit` goes to `element`, and not to a cover or to another control inside it.
function reaches(hit, element) {
  const standIn = standInFor(element);
  const isOther = (at) => isControl(at) && !contains(at, element) && !(standIn && at.localName === 'canvas') && !isEcho(at, { control: element });
  const owner = ancestor(hit, (at) => at === element || at === standIn || at.control === element || isOther(at));
  if (owner && (owner === element || owner === standIn || owner.control === element)) return true;
  if (isEventLayer(hit, element)) return true;
  if (hit && textsOver(element).some((text) => contains(text, hit)) && !isListening(element)) return true;
  // Text inside a button may take no pointer events itself.
  return !!hit && styleOf(element).pointerEvents === 'none' && !isControl(element) && isWholeControl(hit) && contains(hit, element);
}

function summaryOf(element) {
  const telling = ancestor(element, (at) => isControl(at) || /dialog/.test(roleOf(at)) || /fixed|sticky/.test(styleOf(at).position)) ?? element;
  const { role, name } = describe(telling);
  const id = telling.getAttribute('id');
  const css = telling.localName + (id ? `#${id}` : telling.classList[0] ? `.${telling.classList[0]}` : '');
  return `${role}${name ? ` ${quote(shorten(name, 80))}` : ''} <${shorten(tidy(css), 60)}>`;
}

// Points of an image that an area may cover: its middle, and the middles of a polygon's corners.
function spotsIn(area) {
  const numbers = (area.coords.match(/-?[\d.]+/g) ?? []).map(Number);
  const corners = numbers.flatMap((x, at) => (at % 2 || at + 1 === numbers.length ? [] : [[x, numbers[at + 1]]]));
  const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
  return corners.length ? [middle(corners), ...corners.slice(2).map((_, at) => middle(corners.slice(at, at + 3)))] : [];
}

function pointOn(surface, element, offset) {
  let cover = null;
  const whole = surface.getBoundingClientRect();
  const points = offset ? [[whole.left + offset[0], whole.top + offset[1]]] : boxesOf(surface).slice(0, 5).flatMap((box) => {
    const part = visiblePart(surface, box);
    return part ? SPOTS.map(([across, down]) => [part.left + part.width * across, part.top + part.height * down]) : [];
  });
  if (element.localName === 'area' && !offset) points.unshift(...spotsIn(element).map(([x, y]) => [whole.left + x, whole.top + y]));
  for (const [x, y] of points) {
    const hit = elementAt(x, y);
    if (offset ? liesOn(hit, surface) : reaches(hit, element)) return { x, y };
    cover ??= hit;
  }
  return { cover };
}

function surfacesOf(element) {
  if (element.localName === 'area') return [imageOf(element)].filter(Boolean);
  const labels = /^(checkbox|radio|file)$/.test(element.type) ? labelsOf(element).filter(isVisible) : [];
  const standIn = standInFor(element);
  return (labels.length || !standIn ? [element, ...labels] : [standIn]).filter(hasBox);
}

// The box that a person would point at.
function drawnBox(element) {
  const surfaces = surfacesOf(element);
  const { x, y, width, height } = (surfaces.find((surface) => isVisible(surface) || isOverlaid(surface)) ?? surfaces[0] ?? element).getBoundingClientRect();
  return { x, y, width, height };
}

const isAnimated = (element) => document.getAnimations().some((animation) =>
  animation.playState === 'running' && animation.effect?.target && contains(animation.effect.target, element) &&
  Number.isFinite(animation.effect.getComputedTiming().endTime) &&
  animation.effect.getKeyframes().some((step) => Object.keys(step).some((name) => /transform|translate|left|top|right|bottom|margin|width|height/i.test(name))));

function usableSurfaces(id, enabled) {
  const element = trusted(id);
  const surfaces = surfacesOf(element);
  if (!surfaces.length) {
    throw new Refusal(element.localName === 'option' && element.closest('select') ? 'nativeOption' : isFallback(element) ? 'fallback' : 'hidden');
  }
  if (enabled && isDisabled(element)) throw new Refusal('disabled');
  return surfaces;
}

// Each alignment clears a different sticky bar. What is covered where it is, is scrolled back there.
async function aim(id, { enabled, offset, steady }) {
  let cover = null;
  let restore = null;
  for (const block of [null, 'center', 'end', 'start']) {
    for (const surface of usableSurfaces(id, enabled)) {
      if (block) bringIntoView(surface, block, offset);
      let point = pointOn(surface, trusted(id), offset);
      if (!('cover' in point)) {
        const place = placeOf(surface);
        await nextFrame();
        if (steady || block) await nextFrame(); // A popover follows its anchor a frame late.
        newPass();
        usableSurfaces(id, enabled);
        if (place !== placeOf(surface) || isAnimated(surface)) throw new Refusal('moving');
        point = pointOn(surface, trusted(id), offset);
        if (!('cover' in point)) {
          records.get(id).aimed = { surface: new WeakRef(surface), place, ...point, offset, written: writtenAround(id) };
          return point;
        }
      }
      if (!block && point.cover) restore ??= scrollRestorer(surface);
      cover = block === 'center' || !cover ? point.cover ?? cover : cover;
    }
  }
  restore?.();
  if (cover && contains(cover, trusted(id)) && ancestor(trusted(id), (at) => at.inert)) throw new Refusal('disabled');
  throw cover ? new Refusal('covered', { by: summaryOf(cover) }) : new Refusal('hidden');
}

// Where to let go of something: in the visible part, which on a large canvas is far from the middle.
// Null if it must be scrolled to first. What is being dragged may cover it, so there is no hit test.
function dropArea(id, offset, scroll) {
  const [surface] = usableSurfaces(id, false);
  if (scroll) bringIntoView(surface, 'center', offset);
  const whole = surface.getBoundingClientRect();
  const box = offset ? new DOMRect(whole.left + offset[0] - 0.5, whole.top + offset[1] - 0.5, 1, 1) : whole;
  const part = visiblePart(surface, box);
  if (!part && scroll) throw new Refusal('hidden');
  return part && (scroll || offset || part.height >= Math.min(whole.height / 2, 40)) ? { x: part.left, y: part.top, width: part.width, height: part.height } : null;
}

// Whether a drag left any trace: the element has moved or gone, or the page has something new.
function dragTrace(id) {
  const { element, aimed } = records.get(id);
  const surface = aimed.surface.deref();
  const added = [...(written?.nodes ?? [])].some((node) => unclobbered(node).isConnected);
  writtenText();
  return added || !element.deref()?.isConnected || !surface || placeOf(surface) !== aimed.place;
}

const isAnnounced = (text) => [parentOf(text), ...wrappersOf(parentOf(text))].some((at) => isConcealed(at, styleOf(at)));

// The markup's own words for an element and its row, whether or not they are shown.
function writtenAround(id) {
  const record = records.get(id);
  const element = record.element.deref();
  const walker = document.createTreeWalker(unproxied((record.needs.length && record.row?.deref()) || element), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (texts.length < WRITTEN_TEXTS && walker.nextNode()) texts.push([walker.currentNode, walker.currentNode.data]);
  // The press itself may rewrite what only a screen reader is told.
  const shown = texts.filter(([node, data]) => data.trim() && !isAnnounced(node));
  const own = () => [roleOf(element), labelOf(element), nativeName(element), isControl(element) && element.textContent].join('\n');
  const before = own();
  return (pressed) => element.isConnected && own() === before && (pressed ? shown : texts).every(([node, data]) => node.isConnected && node.data === data);
}

// Our own pointer may bring out a row's buttons. That is no change of meaning, as long as nothing was rewritten.
function trustedUnderPointer(id, pressed = false) {
  const record = records.get(id);
  const change = changeOf(record);
  if (!change || change.gone || !record.aimed.written?.(pressed) || (record.subject && subjectChange(record.subject, record.element.deref()))) {
    return trusted(id);
  }
  record.hoveredName = change.name;
  return record.element.deref();
}

let guard = null;

// The page can change between our last look and the press, so the press itself is checked, and swallowed if it is wrong.
function arm(id, mustHover) {
  disarm();
  const element = trustedUnderPointer(id);
  const { surface, place, x, y, offset } = records.get(id).aimed;
  const lands = () => (offset ? liesOn(elementAt(x, y), surface.deref()) : reaches(elementAt(x, y), element));
  if (!surface.deref() || place !== placeOf(surface.deref())) throw new Refusal('moving');
  if (!lands()) throw new Refusal('covered', { by: summaryOf(elementAt(x, y) ?? document.documentElement) });
  // In quirks mode a bare :hover matches only links.
  if (mustHover && !elementAt(x, y).matches(`${CSS.escape(elementAt(x, y).localName)}:hover`)) throw new Refusal('moving');
  const state = { pressed: false, clicked: false, refusal: null };
  const check = (event) => {
    if (!event.isTrusted) return;
    newPass();
    try {
      if (!state.pressed && !state.refusal) {
        trustedUnderPointer(id);
        if (isDisabled(element)) throw new Refusal('disabled');
        if (!lands()) throw new Refusal('moving');
        state.pressed = true;
      } else if (event.type === 'click' && !state.clicked && !state.refusal) {
        state.clicked = true;
        if (element.isConnected && lands()) trustedUnderPointer(id, true);
      }
    } catch (error) {
      state.refusal = { ...error.refusal, pressed: state.pressed };
    }
    if (state.refusal) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  for (const type of GUARDED_EVENTS) addEventListener(type, check, true);
  guard = { id, state, check, expiry: setTimeout(disarm, 10000) };
}

function disarm(mustHear) {
  if (!guard) return null;
  const { id, state, check, expiry } = guard;
  guard = null;
  clearTimeout(expiry);
  for (const type of GUARDED_EVENTS) removeEventListener(type, check, true);
  if (!state.refusal) acted(id);
  // Input for a frame or a plug-in goes to its own document.
  const heard = !mustHear || state.pressed || hasOwnDocument(records.get(id)?.element.deref());
  return state.refusal ?? (heard ? null : { problem: 'unheard' });
}

// Resolves once the page has drawn what the last input did, fades and slides included.
async function settle() {
  await nextFrame();
  await new Promise((resolve) => setTimeout(resolve));
  const revealing = document.getAnimations?.().filter((animation) =>
    animation.playState === 'running' && animation.effect?.getComputedTiming().endTime <= 600 &&
    animation.effect.getKeyframes().some((step) => 'opacity' in step || 'visibility' in step || 'height' in step));
  await Promise.race([Promise.allSettled((revealing ?? []).map((a) => a.finished)), new Promise((r) => setTimeout(r, 600))]);
}
