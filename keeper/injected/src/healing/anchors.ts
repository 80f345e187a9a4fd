// Attributes that identify an element across redesigns: its test id, field name and link address.

import { hashText } from '../base/strings';
import type { DomElement } from '../base/types';
import { testIdOf } from '../dom/tree';
import { backingSelect } from '../semantics/custom-controls';
import { isComboboxLike } from '../semantics/roles';
import type { Anchor } from './types';

export const ANCHORS: Anchor[] = ['testid', 'fieldName', 'href'];

// Where a link leads. What could be a token is kept only as a digest.
function addressOf(element: DomElement): string | undefined {
  const given = element.getAttribute('href')?.trim();
  if (!given || /^(#!?$|javascript:)/i.test(given) || typeof element.href !== 'string') return undefined;
  const address = element.href.startsWith(`${location.origin}/`)
    ? element.href.slice(location.origin.length)
    : element.href;
  const token =
    /(?<=\/\/)[^/]*(?=@)|(?<=(?:token|key|auth|sig|secret|pass|code|session)\w*=)[^&#]+|(?=[\w%-]*\d)[\w%-]{20,}/gi;
  return (given.startsWith('#') ? given : address).slice(0, 500).replace(token, (text) => `~${hashText(text)}`);
}

export function anchorOf(element: DomElement, key: Anchor | 'id'): string | undefined {
  if (key === 'href') return addressOf(element);
  if (key !== 'fieldName') return (key === 'id' ? element.getAttribute('id') : testIdOf(element)) || undefined;
  // A drawn dropdown goes by the name of the hidden <select> that it fills.
  const name = ((isComboboxLike(element) && backingSelect(element)) || element).getAttribute('name');
  const hasChoices = element.localName === 'button' || /^(radio|checkbox)$/.test(element.type ?? '');
  return name
    ? name + (hasChoices && element.hasAttribute('value') ? `=${element.getAttribute('value')}` : '')
    : undefined;
}
