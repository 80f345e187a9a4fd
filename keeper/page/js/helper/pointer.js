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

// Whether input at `hit` goes to `element`, and not to a cover or to another control inside it.
function reaches(hit, element) {
  const owner = ancestor(hit, (at) => at === element || at.control === element || (isControl(at) && !contains(at, element)));
  if (owner === element || (owner && owner.control === element)) return true;
  // Text inside a button may take no pointer events itself.
  return !!hit && styleOf(element).pointerEvents === 'none' && isControl(hit) && contains(hit, element);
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
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    return width > 0 && height > 0 ? SPOTS.map(([across, down]) => [left + width * across, top + height * down]) : [];
  });
  if (element.localName === 'area' && !offset) points.unshift(...spotsIn(element).map(([x, y]) => [whole.left + x, whole.top + y]));
  for (const [x, y] of points) {
    const hit = elementAt(x, y);
    if (offset ? hit && contains(surface, hit) : reaches(hit, element)) return { x, y };
    cover ??= hit;
  }
  return { cover };
}

function surfacesOf(element) {
  if (element.localName === 'area') return [imageOf(element)].filter(Boolean);
  const labels = element.localName === 'input' ? labelsOf(element).filter(isVisible) : [];
  return [element, ...(/^(checkbox|radio|file)$/.test(element.type) ? labels : [])].filter(hasBox);
}

const isAnimated = (element) => document.getAnimations().some((animation) =>
  animation.playState === 'running' && animation.effect?.target && contains(animation.effect.target, element) &&
  Number.isFinite(animation.effect.getComputedTiming().endTime) &&
  animation.effect.getKeyframes().some((step) => Object.keys(step).some((name) => /transform|translate|left|top|right|bottom|margin|width|height/i.test(name))));

function aimOnce(id, { enabled, offset }) {
  const element = trusted(id);
  const surfaces = surfacesOf(element);
  if (!surfaces.length) throw new Refusal(element.localName === 'option' && element.closest('select') ? 'nativeOption' : 'hidden');
  if (enabled && isDisabled(element)) throw new Refusal('disabled');
  let cover = null;
  // Each alignment clears a different sticky bar.
  for (const block of [null, 'center', 'end', 'start']) {
    for (const surface of surfaces) {
      if (block) surface.scrollIntoView({ block, inline: block === 'center' ? block : 'nearest', behavior: 'instant' });
      const point = pointOn(surface, element, offset);
      if (!('cover' in point)) return { ...point, surface, scrolled: !!block };
      cover = block === 'center' || !cover ? point.cover ?? cover : cover;
    }
  }
  if (cover && contains(cover, element) && ancestor(element, (at) => at.inert)) throw new Refusal('disabled');
  throw cover ? new Refusal('covered', { by: summaryOf(cover) }) : new Refusal('hidden');
}

async function aim(id, options) {
  const first = aimOnce(id, options);
  const place = placeOf(first.surface);
  await nextFrame();
  if (options.steady) await nextFrame();
  newPass();
  const { x, y, surface, scrolled } = aimOnce(id, options);
  if (scrolled || place !== placeOf(surface) || isAnimated(surface)) throw new Refusal('moving');
  records.get(id).aimed = { surface: new WeakRef(surface), place, x, y, offset: options.offset, written: writtenAround(id) };
  return { x, y };
}

// The markup's own words for an element and its row, whether or not they are shown.
function writtenAround(id) {
  const record = records.get(id);
  const element = record.element.deref();
  const walker = document.createTreeWalker((record.needs.length && record.row?.deref()) || element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (texts.length < WRITTEN_TEXTS && walker.nextNode()) texts.push([walker.currentNode, walker.currentNode.data]);
  const own = () => [roleOf(element), labelOf(element), nativeName(element), isControl(element) && element.textContent].join('\n');
  const before = own();
  return () => element.isConnected && own() === before && texts.every(([node, data]) => node.isConnected && node.data === data);
}

// Our own pointer may bring out a row's buttons. That is no change of meaning, as long as nothing was rewritten.
function trustedUnderPointer(id) {
  const record = records.get(id);
  const change = changeOf(record);
  if (!change || change.gone || !record.aimed.written?.() || (record.subject && subjectChange(record.subject, record.element.deref()))) {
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
  const lands = () => (offset ? contains(element, elementAt(x, y)) : reaches(elementAt(x, y), element));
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
        if (element.isConnected && lands()) trustedUnderPointer(id);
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

function frameElement(frameId) {
  const found = select('iframe, frame').find((element) => frameIds.get(element) === frameId);
  if (!found || !hasBox(found)) throw new Refusal('hidden');
  return found;
}

// Where a child frame's viewport lies in this one.
function frameOffset(element) {
  const box = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const scale = box.width / element.offsetWidth || 1;
  const inset = (side, border) => (border + parseFloat(style[`padding${side}`])) * scale;
  return { left: box.left + inset('Left', element.clientLeft), top: box.top + inset('Top', element.clientTop), scale };
}

// A point in a child frame, in this frame's viewport, scrolled to where nothing covers it.
async function liftPoint(frameId, x, y) {
  const element = frameElement(frameId);
  const lifted = () => {
    const { left, top, scale } = frameOffset(element);
    return { x: left + x * scale, y: top + y * scale };
  };
  const hitOf = (point) => elementAt(point.x, point.y);
  if (hitOf(lifted()) !== element) element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  if (hitOf(lifted()) !== element) {
    scrollBy({ left: lifted().x - innerWidth / 2, top: lifted().y - innerHeight / 2, behavior: 'instant' });
  }
  const place = placeOf(element);
  await nextFrame();
  if (place !== placeOf(element)) throw new Refusal('moving');
  const hit = hitOf(lifted());
  if (hit !== element) throw hit ? new Refusal('covered', { by: summaryOf(hit) }) : new Refusal('hidden');
  return lifted();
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

// The page, or in an app whose page never scrolls, the largest box that does.
function mainScroller() {
  const page = document.scrollingElement ?? document.documentElement;
  if (page.scrollHeight > page.clientHeight + 1 || page.scrollWidth > page.clientWidth + 1) return page;
  const area = (element) => element.clientWidth * element.clientHeight;
  return select('body, body *').filter((element) => element.scrollHeight > element.clientHeight + 1 && /auto|scroll/.test(styleOf(element).overflowY))
    .sort((one, other) => area(other) - area(one))[0] ?? page;
}

function scrollPage(id, x, y, relative) {
  const scroller = (id && ancestor(trusted(id), (at) => isScroller(at, styleOf(at)))) || mainScroller();
  const from = { x: scroller.scrollLeft, y: scroller.scrollTop };
  scroller[relative ? 'scrollBy' : 'scrollTo']({ left: x ?? undefined, top: y ?? undefined, behavior: 'instant' });
  return { x: scroller.scrollLeft, y: scroller.scrollTop, dx: scroller.scrollLeft - from.x, dy: scroller.scrollTop - from.y };
}
