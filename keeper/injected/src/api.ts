// What Python calls.

import { newPass } from './base/cache';
import { Refusal } from './base/refusal';
import { nextFrame, pageChange, settle } from './base/scheduling';
import { listeners } from './dom/listeners';
import { allRoots, closedRoots, elementAt, frameIds, select, unclobbered, unproxied } from './dom/tree';
import { isVisible } from './dom/visibility';
import { beginChoice, choiceState, dropdownOf, endChoice, findOption, focusSearch, leaveChoice, markClosed, refocusChoice, scrollToOption } from './forms/dropdowns';
import { fieldState, focusField, hasFocus, segments, selectOptions, setValue, sliderTrack } from './forms/fields';
import { cancelChooser, downloadUrl, heldFiles, receivedFiles, setChooserField, watchFileField } from './forms/files';
import { recall } from './healing/relocate';
import { framePlace, liftPoint, placedBox } from './input/frames';
import { drawnBox, surfacesOf } from './input/hit-target';
import { listenFor, stopListening } from './input/input-ack';
import { expectPaste, pasteOutcome } from './input/paste';
import { aim, arm, disarm, dragTrace, dropArea } from './input/pointer';
import { afterWheel, scrollPage } from './input/scrolling';
import { watchText, writtenText } from './input/text-observer';
import { pageAlerts } from './page/alerts';
import { content, inspect } from './page/content';
import { fetchBegin, fetchEnd, fetchPart, fetchRead } from './page/fetch';
import { addStyle, drawMarks, highlight } from './page/overlay';
import { outline } from './page/snapshot';
import { loginChanges } from './page/storage';
import { timings } from './page/timing';
import { focused, isWhollyShown, viewport } from './page/viewport';
import { identify, locate } from './refs/locate';
import { acted, changeOf, fieldOf, records, trusted } from './refs/records';
import { describe } from './semantics/describe';
import { isEditingHost } from './semantics/roles';

export const METHODS = {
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

// The object that a driver holds a handle to.
export const createInjectedScript = (methods) => ({
  async call(method, argsJson) {
    newPass();
    let result;
    try {
      result = await methods[method](...JSON.parse(argsJson));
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
      else if (kind === 'chooser') setChooserField(node);
      else (kind === 'frame' ? frameIds : listeners).set(unclobbered(node), facts[index]);
    });
  },
});
