// The elements that a target describes.

import { folded, textMatcher } from '../base/strings';
import { isListening } from '../dom/listeners';
import { NOT_RENDERED, allRoots, ancestor, innermost, select, testIdOf } from '../dom/tree';
import { isShown } from '../semantics/custom-controls';
import { describe, outerLabelOf } from '../semantics/describe';
import { labelOf, nativeName } from '../semantics/names';
import { isComboboxLike, isControl, isWholeControl, roleOf } from '../semantics/roles';
import { visibleText } from '../semantics/text';
import { issueIds, records, validId } from './records';
import { Walk } from './walk';

export function locate(target) {
  let matches = select(target.selector ?? 'body, body *, :host *').map((element) => ({ element, exact: true }));
  const keep = (test) => (matches = matches.filter(({ element }) => test(element)));
  const keepText = (wanted, read) => {
    if (wanted === undefined) return;
    const match = textMatcher(wanted);
    matches = matches.filter((found) => {
      const quality = match(read(found.element));
      found.exact &&= quality === 2;
      return quality;
    });
  };
  if (target.testid !== undefined) keep((element) => testIdOf(element) === target.testid);
  if (target.role !== undefined) keep((element) => roleOf(element) === target.role.toLowerCase());
  else if (target.name !== undefined && target.selector === undefined) keep((element) => isControl(element) || isListening(element));
  keepText(target.name, (element) => describe(element).name);
  keepText(target.label, (element) => {
    const own = labelOf(element);
    return own && textMatcher(target.label)(own) ? own : isComboboxLike(element) ? outerLabelOf(element) : '';
  });
  keepText(target.placeholder, (element) => element.getAttribute('placeholder') ?? element.getAttribute('data-placeholder'));
  if (target.has_text !== undefined) {
    // A first word in the raw text is a cheap test that spares most elements the costly one.
    const first = folded(target.has_text).split(' ')[0];
    const hosts = allRoots().length > 1;
    keep((element) => !NOT_RENDERED.has(element.localName) &&
      (hosts || (element.textContent + (nativeName(element) ?? '')).toLowerCase().includes(first)));
    keepText(target.has_text, (element) => (element.localName === 'input' ? nativeName(element) : visibleText(element)));
    if (Object.keys(target).length === 1) {
      matches = innermost(matches).map((found) => ({ ...found, element: ancestor(found.element, isWholeControl) ?? found.element }));
    } else if (target.selector === undefined) matches = innermost(matches);
  }
  const elements = [...new Set(matches.map((found) => found.element))];
  const exact = new Set(matches.filter((found) => found.exact).map((found) => found.element));
  return identify(elements).map((found, index) => ({ ...found, exact: exact.has(elements[index]), visible: isShown(elements[index]) }));
}

export function identify(elements) {
  let ids = new Map(elements.map((element) => [element, validId(element)]));
  if ([...ids.values()].includes(0)) {
    const walk = new Walk(elements);
    walk.run(document.body ?? document.documentElement);
    ids = issueIds([...new Set([...walk.acting, ...elements])]);
  }
  return elements.map((element) => ({ id: ids.get(element), ...describe(element), row: records.get(ids.get(element)).rowText }));
}
