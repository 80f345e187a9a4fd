// What Python calls.

function pageChange(ms) {
  return new Promise((resolve) => {
    const done = () => {
      observer.disconnect();
      setTimeout(resolve, 10); // One change seldom comes alone.
    };
    const observer = new MutationObserver(done);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(done, ms);
  });
}

// Whether no scroller cuts it off and nothing lies over its middle.
async function isWhollyShown(id) {
  const element = trusted(id);
  const ratio = await new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => (observer.disconnect(), resolve(entry.intersectionRatio)));
    observer.observe(unproxied(element));
    setTimeout(resolve, 500, 0); // A frame that is off the screen is not drawn.
  });
  const { x, y, width, height } = element.getBoundingClientRect();
  const hit = elementAt(x + width / 2, y + height / 2);
  return ratio > 0.99 && (styleOf(element).pointerEvents === 'none' || (!!hit && contains(element, hit)));
}

function viewport() {
  const page = document.scrollingElement ?? document.documentElement;
  return { x: scrollX, y: scrollY, width: Math.max(page.scrollWidth, innerWidth), height: Math.max(page.scrollHeight, innerHeight) };
}

function focused() {
  const element = focusedElement();
  if (element && isFrame(element)) return { frame: frameIds.get(element) };
  return element && (element !== document.body || element.isContentEditable) ? identify([element])[0] : null;
}

const METHODS = {
  outline, locate, aim, arm, disarm, liftPoint, settle, scrollPage, fieldState, focusField, hasFocus, setValue,
  selectOptions, content, inspect, highlight, drawMarks, loginChanges, pageChange, viewport, focused, acted, recall, pageAlerts,
  dropdownOf, beginChoice, findOption, focusSearch, scrollToOption, choiceState, endChoice, markClosed, refocusChoice, leaveChoice, segments, sliderTrack,
  nextFrame, dropArea, dragTrace, afterWheel, framePlace, placedBox, watchText, writtenText,
  listenFor, stopListening, expectPaste, pasteOutcome, addStyle, timings, fetchPart, fetchBegin, fetchRead, fetchEnd,
  watchFileField, heldFiles, receivedFiles, cancelChooser, downloadUrl, isWhollyShown,
  isEditingHost: (id) => isEditingHost(fieldOf(id)),
  nextTask: () => new Promise((resolve) => setTimeout(resolve)),
  boxOf: (id) => drawnBox(trusted(id)),
  confirm: (id) => ({ ...describe(trusted(id)), row: records.get(id).rowText }),
  successor: (id) => identify([records.get(id).element.deref()])[0],
  scrollIntoView: (id) => (surfacesOf(trusted(id)).at(-1) ?? trusted(id)).scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' }),
  shownFrames: () => select('iframe, frame').filter(isVisible).map((element) => frameIds.get(element)),
  closedRootCount: () => allRoots().filter((root) => root.mode === 'closed').length,
  hasChanged: (id) => !!changeOf(records.get(id)),
  elementCount: () => document.getElementsByTagName('*').length,
  isOnScreen: (x, y) => !!elementAt(x, y),
  title: () => document.title,
};

// Half a surrogate pair cannot be written as UTF-8.
const LONE_SURROGATE = /(?<!\\)((?:\\\\)*)\\ud[89a-f][0-9a-f]{2}/g;

const helper = {
  async call(method, argsJson) {
    newPass();
    let result;
    try {
      result = await METHODS[method](...JSON.parse(argsJson));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      result = error;
    }
    const json = JSON.stringify(result ?? null);
    newPass();
    return json.includes('\\ud') ? json.replace(LONE_SURROGATE, '$1\ufffd') : json;
  },
  node(id) {
    newPass();
    return unproxied(fieldOf(id));
  },
  // Facts that only the driver can see, one for each node.
  learn(kind, facts, ...nodes) {
    nodes.forEach((node, index) => {
      if (kind === 'root') closedRoots.set(node.host, node);
      else if (kind === 'chooser') fileField = node;
      else (kind === 'frame' ? frameIds : listeners).set(unclobbered(node), facts[index]);
    });
  },
};
