// Whether a control is disabled or checked.

import type { DomElement } from '../base/types';
import { ancestor } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { roleOf } from './roles';

export const isDisabled = (element: DomElement) =>
  !!ancestor(
    element,
    (at) =>
      ((at === element || at.localName === 'button') && at.matches(':disabled')) ||
      at.getAttribute('aria-disabled') === 'true',
  );

const lastChecked = new WeakMap<DomElement, { native: boolean; aria: boolean; follows: 'native' | 'aria' }>();

// A widget may cancel its input's click and keep only aria-checked true, or write that once and never again.
// Where the two differ, the one that changed last is right.
function nativeChecked(input: DomElement): boolean {
  const now = { native: input.checked!, aria: input.getAttribute('aria-checked') === 'true' };
  if (!input.hasAttribute('aria-checked')) return now.native;
  const last = lastChecked.get(input) ?? {
    ...now,
    follows: roleOf(input) === 'switch' && !isVisible(input) ? 'aria' : 'native',
  };
  const follows =
    now.aria !== last.aria && now.native === last.native
      ? 'aria'
      : now.native !== last.native && now.aria === last.aria
        ? 'native'
        : last.follows;
  lastChecked.set(input, { ...now, follows });
  return now[follows];
}

export function checkedState(element: DomElement): boolean | 'mixed' | null {
  if (element.localName === 'input' && /^(checkbox|radio)$/.test(element.type!)) {
    // React has no prop for the native state, so its widgets may only say so.
    return element.indeterminate || element.getAttribute('data-indeterminate') === 'true'
      ? 'mixed'
      : nativeChecked(element);
  }
  const given = element.getAttribute('aria-checked') ?? element.getAttribute('aria-pressed');
  return given === null ? null : given === 'mixed' ? given : given === 'true';
}
