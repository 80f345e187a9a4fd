// The elements that a target describes.

import { foldCase, textMatcher } from '../base/strings';
import type { DomElement, ElementId, RoleAndName } from '../base/types';
import { isListening } from '../dom/listeners';
import { allRoots, ancestor, contains, innermost, NOT_RENDERED, queryDeep, testIdOf } from '../dom/tree';
import { isShown } from '../semantics/custom-controls';
import { describe, FIELDS, outerLabelOf } from '../semantics/describe';
import { labelOf, nameOf, nativeName } from '../semantics/names';
import { isComboboxLike, isControl, isWholeControl, roleOf } from '../semantics/roles';
import { visibleText } from '../semantics/text';
import { issueIds, recordOf, validId } from './records';
import { walkPage } from './walk';

// The parts of Python's `Target`.
export interface Target {
  selector?: string;
  testid?: string;
  role?: string;
  name?: string;
  label?: string;
  placeholder?: string;
  has_text?: string;
}

export interface Identified extends RoleAndName {
  id: ElementId;
  row: string;
}

interface Match extends Identified {
  exact: boolean;
  visible: boolean;
}

const INTERACTIVE = `a[href], button, [role], ${FIELDS}`;

export function locate(target: Target): Match[] {
  let matches = queryDeep(target.selector ?? 'body, body *, :host *').map((element) => ({ element, exact: true }));
  const keep = (test: (element: DomElement) => boolean) => (matches = matches.filter(({ element }) => test(element)));
  const keepText = (wanted: string | undefined, read: (element: DomElement) => string | null) => {
    if (wanted === undefined) return;
    const match = textMatcher(wanted);
    matches = matches.filter((found) => {
      const quality = match(read(found.element));
      found.exact &&= quality === 2;
      return quality;
    });
  };
  if (target.testid !== undefined) keep((element) => testIdOf(element) === target.testid);
  if (target.role !== undefined) keep((element) => roleOf(element) === target.role!.toLowerCase());
  if (target.name !== undefined && target.selector === undefined && /^(generic)?$/i.test(target.role ?? '')) {
    // A wrapper goes by all the text in it, and a click in its middle is not what that text asked for.
    const listed = new Set(walkPage().interactiveElements);
    keep(
      (element) =>
        isControl(element) ||
        listed.has(element) ||
        (target.role
          ? !!nameOf(element, 'generic') || (element !== document.body && !element.querySelector(INTERACTIVE))
          : isListening(element) && !!nameOf(element, roleOf(element))),
    );
  }
  keepText(target.name, (element) => describe(element).name);
  keepText(target.label, (element) => {
    const own = labelOf(element);
    if (own && textMatcher(target.label!)(own)) return own;
    return isComboboxLike(element) || element.matches(FIELDS) ? outerLabelOf(element) : '';
  });
  if (target.label !== undefined) {
    // A dropdown's wrapper and its search field may have its label too.
    const dropdowns = matches.filter(({ element }) => isComboboxLike(element));
    const isPart = (element: DomElement, dropdown: DomElement) =>
      contains(dropdown, element) || (!isComboboxLike(element) && contains(element, dropdown));
    matches = matches.filter(
      (found) => !dropdowns.some((it) => it !== found && it.exact === found.exact && isPart(found.element, it.element)),
    );
  }
  keepText(
    target.placeholder,
    (element) => element.getAttribute('placeholder') ?? element.getAttribute('data-placeholder'),
  );
  if (target.has_text !== undefined) {
    // A first word in the raw text is a cheap test that spares most elements the costly one.
    const first = foldCase(target.has_text).split(' ')[0];
    const hosts = allRoots().length > 1;
    keep(
      (element) =>
        !NOT_RENDERED.has(element.localName) &&
        (hosts || (element.textContent + (nativeName(element) ?? '')).toLowerCase().includes(first)),
    );
    keepText(target.has_text, (element) =>
      element.localName === 'input' ? nativeName(element) : visibleText(element),
    );
    if (Object.keys(target).length === 1) {
      matches = innermost(matches).map((found) => ({
        ...found,
        element: ancestor(found.element, isWholeControl) ?? found.element,
      }));
    } else if (target.selector === undefined) matches = innermost(matches);
  }
  const elements = [...new Set(matches.map((found) => found.element))];
  const exact = new Set(matches.filter((found) => found.exact).map((found) => found.element));
  return identify(elements).map((found, index) => ({
    ...found,
    exact: exact.has(elements[index]),
    visible: isShown(elements[index]),
  }));
}

export function identify(elements: DomElement[]): Identified[] {
  let ids = new Map(elements.map((element) => [element, validId(element)]));
  if ([...ids.values()].includes(0))
    ids = issueIds([...new Set([...walkPage(elements).interactiveElements, ...elements])]);
  return elements.map((element) => ({
    id: ids.get(element)!,
    ...describe(element),
    row: recordOf(ids.get(element)!).rowText,
  }));
}
