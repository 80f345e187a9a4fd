// What has changed in the document, so that the keeper need not read all of it again.

import { ActionError } from '../base/action-error';
import { activity, takeAddedElements } from '../base/activity';
import { finiteAnimations, markInputStart } from '../base/scheduling';
import { hashText } from '../base/strings';
import type { DomElement } from '../base/types';
import { ancestor, parentOf, queryAll, rawNode, safeNode } from '../dom/tree';
import { watchValidation } from '../forms/validation';

const MAX_SUBTREES = 20;

let subtrees: DomElement[] = [];
let versionAtReadBack: string | null | undefined;

// While it stays the same, so does a snapshot. A script can set a field with no mutation and no event.
export function documentVersion(): string | null {
  const now = activity();
  if (!now || finiteAnimations().length) return null;
  const fields = queryAll(document, 'input, textarea, select').map((field) => `${field.checked}${field.value}`);
  return [now.layout, now.text, now.state, hashText(fields.join('\n'))].join();
}

export function noteReadBack(): void {
  versionAtReadBack = documentVersion();
}

// Whether the field that this action last read back must still hold the same.
export const isAsReadBack = () =>
  versionAtReadBack === undefined || (!!versionAtReadBack && versionAtReadBack === documentVersion());

export function beginAction(lastReadVersion: string | null): void {
  versionAtReadBack = undefined;
  markInputStart();
  watchValidation();
  if (!lastReadVersion || lastReadVersion !== documentVersion()) throw new ActionError('changed');
}

// How many subtrees hold all the elements that came since the last call, or null if that is not known.
export function takeAddedSubtrees(): number | null {
  const added = takeAddedElements();
  const outermost = (elements: DomElement[]) => {
    const all = new Set(elements);
    return [...all].filter((element) => !ancestor(parentOf(element), (at) => all.has(at)));
  };
  subtrees = outermost((added ?? []).map(safeNode).filter((element) => element.isConnected));
  while (subtrees.length > MAX_SUBTREES) subtrees = outermost(subtrees.map((element) => parentOf(element) ?? element));
  return added && subtrees.length;
}

export const addedSubtree = (index: number) => subtrees[index] && rawNode(subtrees[index]);

// The head's styles are often most of the markup, and it shows nothing.
export const shownPart = () => (document.documentElement?.childElementCount === 2 && document.body) || document;
