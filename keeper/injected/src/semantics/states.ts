// Whether a control is disabled or checked.

import { ancestor } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { roleOf } from './roles';

export const isDisabled = (element) =>
  !!ancestor(element, (at) => (at === element || at.localName === 'button') && at.matches(':disabled') ||
    at.getAttribute('aria-disabled') === 'true');

const lastTicks = new WeakMap();

// A widget may cancel its input's click and keep only aria-checked true, or write that once and never again.
// Where the two differ, the one that changed last is right.
function nativeTick(input) {
  const now = { native: input.checked, aria: input.getAttribute('aria-checked') === 'true' };
  if (!input.hasAttribute('aria-checked')) return now.native;
  const last = lastTicks.get(input) ?? { ...now, follows: roleOf(input) === 'switch' && !isVisible(input) ? 'aria' : 'native' };
  const follows = now.aria !== last.aria && now.native === last.native ? 'aria' : now.native !== last.native && now.aria === last.aria ? 'native' : last.follows;
  lastTicks.set(input, { ...now, follows });
  return now[follows];
}

export function checkedState(element) {
  if (element.localName === 'input' && /^(checkbox|radio)$/.test(element.type)) {
    return element.indeterminate ? 'mixed' : nativeTick(element);
  }
  const given = element.getAttribute('aria-checked') ?? element.getAttribute('aria-pressed');
  return given === null ? null : given === 'mixed' ? given : given === 'true';
}
