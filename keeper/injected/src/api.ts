// What Python calls.

import { ActionError } from './base/action-error';
import { hasNoAddedElements, layoutChanges, noteStateChange, startTracking, trackActivity } from './base/activity';
import { clearCaches } from './base/cache';
import { delay, hasShownEffects, nextFrame, waitForEffects, waitForMutation, waitForPaint } from './base/scheduling';
import type { DomElement, ElementId } from './base/types';
import { listeners } from './dom/listeners';
import { allRoots, closedRoots, elementAt, frameIds, queryDeep, rawNode, safeNode } from './dom/tree';
import { isVisible } from './dom/visibility';
import {
  beginChoice,
  blurDropdown,
  choiceState,
  describeDropdown,
  endChoice,
  findOption,
  focusSearch,
  notePopupClosed,
  refocusDropdown,
  scrollToOption,
} from './forms/dropdowns';
import { dateSegments, fieldState, focusField, hasFocus, selectOptions, setValue, sliderTrack } from './forms/fields';
import {
  cancelChooser,
  downloadUrl,
  receivedFiles,
  selectedFiles,
  setChooserField,
  watchFileField,
} from './forms/files';
import { guardPassword } from './forms/secret-guard';
import { checkSecretField, codeBoxes, insertSecret } from './forms/secrets';
import { takeInvalidField } from './forms/validation';
import { findRecorded } from './healing/relocate';
import { frameTransform, pointInParentFrame, transformBox } from './input/frames';
import { clickSurfacesOf, visibleBox } from './input/hit-target';
import { startCountingInput, stopCountingInput } from './input/input-ack';
import { expectPaste, pasteOutcome } from './input/paste';
import { dragHadEffect, dropArea, findClickPoint, startHitTargetCheck, stopHitTargetCheck } from './input/pointer';
import { scrollPage, waitForWheelScroll } from './input/scrolling';
import { observeText, takeObservedText } from './input/text-observer';
import { pageAlerts } from './page/alerts';
import { content, inspect } from './page/content';
import { fetchBegin, fetchEnd, fetchPart, fetchRead } from './page/fetch';
import { describeForms, identifyControl } from './page/forms';
import { chooseOption, describePicker, editedValue, focusedTarget, targetAt, textFields } from './page/live-view';
import { maskTexts, removeMasks, unmaskedTexts } from './page/masking';
import { addStyle, drawMarks, highlight } from './page/overlay';
import { snapshot } from './page/snapshot';
import { loginChanges } from './page/storage';
import { timings } from './page/timing';
import { addedSubtree, beginAction, isAsReadBack, noteReadBack, shownPart, takeAddedSubtrees } from './page/version';
import { focusedRef, isFullyVisible, viewport } from './page/viewport';
import { identify, locate, type Target } from './refs/locate';
import { changeOf, elementOf, fieldOf, markActedOn, recordOf, records, resolveRef } from './refs/records';
import { describe } from './semantics/describe';
import { isEditingHost } from './semantics/roles';

const elementCount = () => document.getElementsByTagName('*').length;

// With no new element, the driver has nothing new to tell it.
function snapshotIfNothingAdded(maxElements: number) {
  clearCaches();
  return hasNoAddedElements() && elementCount() <= maxElements && snapshot(0, true, null, 0);
}

export const METHODS = {
  snapshot,
  locate,
  findClickPoint,
  startHitTargetCheck,
  stopHitTargetCheck,
  pointInParentFrame,
  waitForPaint,
  waitForEffects,
  beginAction,
  takeInvalidField,
  takeAddedSubtrees,
  layoutChanges,
  scrollPage,
  fieldState,
  focusField,
  hasFocus,
  keepsFocus: (id: ElementId) => delay().then(() => hasFocus(id)), // A page may pass it on from a timer.
  setValue,
  selectOptions,
  checkSecretField,
  codeBoxes,
  insertSecret,
  guardPassword,
  content,
  inspect,
  highlight,
  drawMarks,
  unmaskedTexts,
  maskTexts,
  removeMasks,
  loginChanges,
  waitForMutation,
  viewport,
  focusedRef,
  findRecorded,
  pageAlerts,
  describeForms,
  identifyControl,
  describeDropdown,
  beginChoice,
  findOption,
  focusSearch,
  scrollToOption,
  choiceState,
  endChoice,
  notePopupClosed,
  refocusDropdown,
  blurDropdown,
  dateSegments,
  sliderTrack,
  nextFrame,
  dropArea,
  dragHadEffect,
  waitForWheelScroll,
  frameTransform,
  transformBox,
  observeText,
  takeObservedText,
  startCountingInput,
  stopCountingInput,
  expectPaste,
  pasteOutcome,
  addStyle,
  timings,
  fetchPart,
  fetchBegin,
  fetchRead,
  fetchEnd,
  watchFileField,
  selectedFiles,
  receivedFiles,
  cancelChooser,
  downloadUrl,
  isFullyVisible,
  targetAt,
  focusedTarget,
  describePicker,
  chooseOption,
  editedValue,
  textFields,
  isEditingHost: (id: ElementId) => isEditingHost(fieldOf(id)),
  nextTask: () => delay(),
  readBack: async (id: ElementId) => {
    await waitForPaint();
    clearCaches();
    markActedOn(id);
    const state = fieldState(id, true);
    noteReadBack();
    return state;
  },
  boundingBox: (id: ElementId) => visibleBox(resolveRef(id)),
  describeRef: (id: ElementId) => ({ ...describe(resolveRef(id)), row: recordOf(id).rowText }),
  reissueRef: (id: ElementId) => identify([elementOf(id)])[0],
  scrollIntoView: (id: ElementId) =>
    (clickSurfacesOf(resolveRef(id)).at(-1) ?? resolveRef(id)).scrollIntoView({
      block: 'center',
      inline: 'nearest',
      behavior: 'instant',
    }),
  visibleFrames: () =>
    queryDeep('iframe, frame')
      .filter(isVisible)
      .map((element) => frameIds.get(element)),
  closedRootCount: () => allRoots().filter((root) => (root as ShadowRoot).mode === 'closed').length,
  hasChanged: (id: ElementId) => !!changeOf(records.get(id)),
  elementCount,
  snapshotIfNothingAdded,
  snapshotIfDone: async (maxElements: number) =>
    (await hasShownEffects()) && isAsReadBack() && snapshotIfNothingAdded(maxElements),
  locateIfNothingAdded: (target: Target) => hasNoAddedElements() && locate(target),
  isOnScreen: (x: number, y: number) => !!elementAt(x, y),
  title: () => document.title,
};

// Half a surrogate pair cannot be written as UTF-8.
const LONE_SURROGATE = /(?<!\\)((?:\\\\)*)\\ud[89a-f][0-9a-f]{2}/g;

// Arguments and results cross as JSON.
type Methods = Record<string, (...args: never[]) => unknown>;

// The object that a driver holds a handle to.
export interface InjectedScript {
  call(method: string, argsJson: string): Promise<string>;
  node(id: ElementId): DomElement;
  trackActivity(): void;
  addedSubtree(index: number): Node | undefined;
  shownPart(): Node;
  // What only the driver can see, one fact for each node: a frame's id, or the types of an element's listeners.
  registerNodes(
    kind: 'root' | 'chooser' | 'frame' | 'listeners',
    facts: (string | string[] | null)[],
    ...nodes: (DomElement | ShadowRoot)[]
  ): void;
}

type ScriptCall = [method: string, ...args: unknown[]];

async function run(methods: Methods, [method, ...args]: ScriptCall): Promise<unknown> {
  clearCaches();
  try {
    return await methods[method](...(args as never[]));
  } catch (error) {
    if (error instanceof ActionError) return error;
    throw error;
  }
}

async function runEach(methods: Methods, calls: ScriptCall[]): Promise<unknown[]> {
  const answers: unknown[] = [];
  for (const call of calls) if (!(answers.at(-1) instanceof ActionError)) answers.push(await run(methods, call));
  return answers;
}

export const createInjectedScript = (methods: Methods): InjectedScript => ({
  async call(method, argsJson) {
    startTracking();
    const args = JSON.parse(argsJson);
    const result = await (method === 'each' ? runEach(methods, args) : run(methods, [method, ...args]));
    const json = JSON.stringify(result ?? null);
    clearCaches();
    return json.includes('\\ud') ? json.replace(LONE_SURROGATE, '$1\ufffd') : json;
  },
  node(id) {
    clearCaches();
    return rawNode(fieldOf(id));
  },
  trackActivity,
  addedSubtree,
  shownPart,
  registerNodes(kind, facts, ...nodes) {
    noteStateChange();
    nodes.forEach((node, index) => {
      if (kind === 'root') closedRoots.set((node as ShadowRoot).host, node as ShadowRoot);
      else if (kind === 'chooser') setChooserField(node as DomElement);
      else if (kind === 'frame') frameIds.set(safeNode(node as DomElement), facts[index] as string);
      else listeners.set(safeNode(node as DomElement), facts[index] as string[]);
    });
  },
});
