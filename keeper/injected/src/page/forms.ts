// A document's fields, buttons and links, and the containers that they lie in. It only reports: Python judges them.

import { ActionError } from '../base/action-error';
import { engine } from '../base/engine';
import { normalizeWhiteSpace, truncate } from '../base/strings';
import type { DomElement } from '../base/types';
import { isListening } from '../dom/listeners';
import {
  ancestor,
  contains,
  elementAt,
  isPassword,
  matchesIfKnown,
  parentOf,
  precedes,
  queryAll,
  queryDeep,
  rootOf,
  safeNode,
  styleOf,
  testIdOf,
  wrappersOf,
} from '../dom/tree';
import { gapBetween, hasUsableSize, isVisible, layoutAncestors, visiblePart } from '../dom/visibility';
import { hitsTarget } from '../input/hit-target';
import { identify } from '../refs/locate';
import { isShown, isTransparentOverlay } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { kindOf } from '../semantics/field-kinds';
import { labelOf } from '../semantics/names';
import { HEADINGS, isControl, roleOf } from '../semantics/roles';
import { checkedState, isDisabled } from '../semantics/states';
import { visibleText } from '../semantics/text';
import { pageAlerts } from './alerts';

type Kind = 'field' | 'checkbox' | 'choice' | 'button' | 'link' | 'captcha';

const MAX_FIELDS = 100;
const MAX_CLICKABLES = 500;
const SMALL_PAGE_ELEMENTS = 3000;
const TEXT_CHARS = 4000;
const ICON_PIXELS = 64;

const CONTROLS = 'input, select, textarea, button, a, summary, [role], [onclick]';
const CAPTCHAS =
  '.g-recaptcha, .h-captcha, .cf-turnstile, .frc-captcha, .geetest_holder, altcha-widget, #px-captcha, #challenge-form,' +
  ' [data-sitekey], iframe[src*=captcha], iframe[src*="challenges.cloudflare.com"], iframe[src*=arkoselabs],' +
  ' iframe[title*=captcha], iframe[title*=CAPTCHA]';
const CAPTCHA_TOKENS =
  '[name$="captcha-response"], [name$="turnstile-response"], [name$="captcha-solution"], [name=altcha]';
const CONSENT = /cookie|consent|gdpr|onetrust|didomi|usercentrics|\bcmp\b/i;
const LANDMARKS = /^(banner|navigation|contentinfo|complementary|search)$/;

// Unlike a ref, a key costs no walk of the page, and outlasts a change of the element's name.
const keys = new WeakMap<DomElement, number>();
const byKey = new Map<number, WeakRef<DomElement>>();
const documentId = Math.random().toString(36).slice(2);
let nextKey = 1;

function keyOf(element: DomElement): number {
  if (!keys.has(element)) {
    keys.set(element, nextKey);
    byKey.set(nextKey++, new WeakRef(element));
  }
  return keys.get(element)!;
}

const short = (text: string | null | undefined, limit = 120) => truncate(normalizeWhiteSpace(text ?? ''), limit);
const attributes = (element: DomElement, names: string) =>
  short([...names.split(' ').map((name) => element.getAttribute(name)), testIdOf(element)].join(' '), 300);
const isTextInput = (element: DomElement) => element.localName === 'input' && kindOf(element) === 'text';
const isDialog = (element: DomElement) => /dialog/.test(roleOf(element));

// Outside a box that cannot be scrolled, as the next step of a sliding form is.
function isClippedAway(element: DomElement): boolean {
  const own = element.getBoundingClientRect();
  const overlaps = (box: DOMRect) =>
    own.right > box.left + 1 && own.left < box.right - 1 && own.bottom > box.top + 1 && own.top < box.bottom - 1;
  for (const [at, inside] of layoutAncestors(element)) {
    if (at === element || !inside || at === document.body || at === document.documentElement) continue;
    const { overflowX, overflowY, display } = styleOf(at);
    if (/auto|scroll/.test(overflowX + overflowY)) return false;
    if (overflowY !== 'visible' && !/^(inline|contents)$/.test(display) && !overlaps(at.getBoundingClientRect()))
      return true;
  }
  return own.right + scrollX <= 0 || own.bottom + scrollY <= 0 || own.left > innerWidth * 2;
}

// Stricter than `isShown`, since a honeypot is made to pass for a field.
function isInSight(element: DomElement): boolean {
  if (!isTextInput(element)) return isShown(element) && (!!engine.lacksGeometry || !isClippedAway(element));
  if (element.getAttribute('autocomplete') === 'one-time-code' && isTransparentOverlay(element)) return true;
  if (!isVisible(element) || !hasUsableSize(element)) return false;
  const isFaint = (at: DomElement) => parseFloat(styleOf(at).opacity) < 0.1 && !at.getAnimations?.().length;
  const isBehind = (at: DomElement) => parseInt(styleOf(at).zIndex) < 0;
  if (engine.lacksGeometry) return true;
  return !ancestor(element, isFaint) && !isClippedAway(element) && !(ancestor(element, isBehind) && isCovered(element));
}

function isCovered(element: DomElement): boolean {
  const part = !engine.lacksGeometry && visiblePart(element);
  if (!part) return false;
  const hit = elementAt(part.left + part.width / 2, part.top + part.height / 2);
  return !hitsTarget(hit, element) && !(contains(parentOf(element), hit) && !isControl(hit!) && isTextInput(element));
}

function isUnsolvedCaptcha(element: DomElement): boolean {
  if (element.matches('button, input, form, script, [data-size=invisible], [src*="size=invisible"]')) return false;
  if (element.closest('.grecaptcha-badge')) return false;
  if (queryAll(parentOf(element) ?? element, CAPTCHA_TOKENS).some((token) => token.value)) return false;
  // A widget's placeholder has no size until its script has come.
  if (element.localName === 'iframe') return isVisible(element) && hasUsableSize(element) && !isClippedAway(element);
  return styleOf(element).display !== 'none' && isVisible(parentOf(element) ?? element);
}

function kindOfControl(element: DomElement, captchas: Set<DomElement>): Kind | null {
  if (captchas.has(element)) return 'captcha';
  const role = roleOf(element);
  if (isTextInput(element) || element.localName === 'textarea') return 'field';
  if (role === 'checkbox' || role === 'switch') return 'checkbox';
  if (role === 'radio' || element.localName === 'select' || kindOf(element) === 'direct') return 'choice';
  if (role === 'link' || role === 'tab' || role === 'menuitem') return 'link';
  if (role === 'button' || element.localName === 'summary') return 'button';
  const points = (at: DomElement | null) => !!at && styleOf(at).cursor === 'pointer';
  const isClickable = isListening(element) || (points(element) && !points(parentOf(element)));
  const standsAlone = () =>
    element.textContent.length < 200 &&
    !rootOf(element) &&
    !element.querySelector('input, button, a[href], select') &&
    !ancestor(element, (at) => at.localName === 'label' || isControl(at));
  return isClickable && standsAlone() ? 'button' : null;
}

// Text that labels a field only by lying next to it.
function nearbyText(field: DomElement): string {
  const own = wrappersOf(field).filter((at) => at.querySelectorAll('input:not([type=hidden])').length <= 1);
  const inWrapper = own.map((at) => short(visibleText(at, 200))).find(Boolean);
  const sibling = field.type === 'checkbox' ? field.nextSibling : field.previousSibling;
  const beside = field.type === 'checkbox' ? field.nextElementSibling : field.previousElementSibling;
  return inWrapper || short(sibling?.textContent) || short(beside?.textContent);
}

function containerOf(element: DomElement): DomElement {
  const isContainer = (at: DomElement) =>
    at.localName === 'form' ||
    /^(form|main)$/.test(roleOf(at)) ||
    LANDMARKS.test(roleOf(at)) ||
    isDialog(at) ||
    styleOf(at).position === 'fixed';
  return (
    safeNode(element.form) ??
    ancestor(element, (at) => at.localName === 'form') ??
    ancestor(parentOf(element), isContainer) ??
    document.documentElement
  );
}

function describeContainer(container: DomElement) {
  const isForm = container.localName === 'form';
  const landmark = ancestor(container, (at) => LANDMARKS.test(roleOf(at)));
  const overlay = ancestor(container, (at) => isDialog(at) || styleOf(at).position === 'fixed');
  const unseen = queryAll(container, 'input').filter((input) => input.type === 'hidden' || !isInSight(input));
  return {
    is_form: isForm,
    attributes: `${attributes(container, 'id name class aria-label')} ${container.getAttribute('action')?.split('?')[0] ?? ''}`,
    landmark: landmark ? roleOf(landmark) : '',
    is_overlay: !!overlay,
    is_modal: !!overlay && (matchesIfKnown(overlay, ':modal') || overlay.getAttribute('aria-modal') === 'true'),
    is_consent: !!overlay && CONSENT.test(`${attributes(overlay, 'id class')} ${visibleText(overlay, 600)}`),
    has_hidden_password: unseen.some(isPassword),
    has_hidden_username: unseen.some((input) => /username/.test(input.getAttribute('autocomplete') ?? '')),
  };
}

function revealsPassword(opener: DomElement): boolean {
  const named = ['aria-controls', 'popovertarget', 'commandfor', 'data-bs-target', 'data-target', 'href']
    .map((name) => document.getElementById((opener.getAttribute(name) ?? '').replace(/^#/, '')))
    .find(Boolean);
  const panel = opener.localName === 'summary' ? parentOf(opener) : (named as DomElement | undefined);
  const passwords = panel ? queryAll(panel, 'input[type=password]') : [];
  return passwords.length === 1 && !isInSight(passwords[0]);
}

function describeControl(element: DomElement, kind: Kind, fields: DomElement[], headings: DomElement[]) {
  const common = { key: keyOf(element), kind, container: keyOf(containerOf(element)) };
  if (kind === 'captcha') return common;
  const host = (element.getRootNode() as ShadowRoot).host as DomElement | undefined;
  const type = (element.type ?? '').toLowerCase();
  const names = (at: DomElement) => attributes(at, kind === 'field' ? 'name id formcontrolname' : 'name id class');
  const shared = {
    ...common,
    type,
    attributes: `${names(element)} ${host ? `${host.localName} ${names(host)}` : ''}`.trim(),
    disabled: isDisabled(element),
    covered: isCovered(element),
  };
  if (kind === 'button' || kind === 'link') {
    const isIcon = element.offsetWidth < ICON_PIXELS && fields.some((field) => gapBetween(field, element) < 12);
    return {
      ...shared,
      label: short(describe(element).name),
      href: typeof element.href === 'string' ? element.href.slice(0, 500) : '',
      submits: !!element.form && /^(submit|image)$/.test(type),
      reveals_password: revealsPassword(element),
      in_field: !engine.lacksGeometry && isIcon,
    };
  }
  const placeholder = element.getAttribute('placeholder') ?? '';
  const security = styleOf(element).getPropertyValue?.('-webkit-text-security') ?? '';
  const masked = type === 'password' || /disc|circle|square/.test(security);
  return {
    ...shared,
    label: short(`${labelOf(element) || (kind === 'field' && placeholder ? '' : nearbyText(element))} ${placeholder}`),
    heading: short(headings.filter((heading) => precedes(heading, element)).at(-1)?.textContent),
    autocomplete: (element.getAttribute('autocomplete') ?? '').toLowerCase(),
    masked,
    numeric: /numeric|decimal|tel|number|^\[0-9\]|^\\d/.test(
      element.getAttribute('inputmode') ?? element.getAttribute('pattern') ?? type,
    ),
    max_length: Math.max(parseInt(element.getAttribute('maxlength') ?? '') || 0, 0),
    narrow: !engine.lacksGeometry && element.offsetWidth < element.offsetHeight * 2,
    required: element.hasAttribute('required') || element.getAttribute('aria-required') === 'true',
    read_only: !!element.readOnly,
    tabbable: !(parseInt(element.getAttribute('tabindex') ?? '') < 0),
    filled: kind === 'checkbox' ? checkedState(element) === true : !!element.value,
  };
}

// In the order of the flat tree, which a search of each shadow root in turn does not give.
function inPageOrder(selector: string, root: ParentNode = document, found: DomElement[] = []): DomElement[] {
  for (const element of queryAll(root, '*')) {
    if (selector === '*' || element.matches(selector)) found.push(element);
    const inner = rootOf(element);
    if (inner) inPageOrder(selector, inner, found);
  }
  return found;
}

// With `ifCredentials`, null for a document that plainly asks for no name or password, which is quick to tell.
export function describeForms(ifCredentials: boolean) {
  const inputs = queryDeep('input').filter(isTextInput).slice(0, MAX_FIELDS);
  const isSmall = document.getElementsByTagName('*').length < SMALL_PAGE_ELEMENTS;
  const mayBeCredential = (input: DomElement) =>
    isPassword(input) ||
    /username/.test(input.getAttribute('autocomplete') ?? '') ||
    (isSmall && input.type !== 'search');
  if (ifCredentials && !inputs.some((input) => mayBeCredential(input) && isInSight(input))) return null;

  const captchas = new Set(queryDeep(CAPTCHAS).filter(isUnsolvedCaptcha));
  const fields = inputs.filter(isInSight);
  const headings = queryDeep(`${HEADINGS}, legend`).slice(0, MAX_FIELDS).filter(isVisible);
  const controls = [];
  const containers = new Set<DomElement>();
  let [linksLeft, othersLeft] = [MAX_CLICKABLES, MAX_CLICKABLES];
  for (const element of inPageOrder(isSmall ? '*' : `${CONTROLS}, ${CAPTCHAS}`)) {
    const kind = kindOfControl(element, captchas);
    if (!kind || (kind === 'link' ? linksLeft : othersLeft) <= 0 || (kind !== 'captcha' && !isInSight(element)))
      continue;
    if (kind === 'link') linksLeft--;
    else othersLeft--;
    controls.push(describeControl(element, kind, fields, headings));
    containers.add(containerOf(element));
  }
  // A menu that is closed still holds the way to sign out.
  const targets = queryDeep('a[href], form[action]').map((at) => at.getAttribute('href') ?? at.getAttribute('action')!);
  return {
    id: documentId,
    origin: self.origin ?? location.origin,
    title: short(document.title),
    headings: headings.slice(0, 10).map((heading) => short(heading.textContent)),
    text: short(document.body ? visibleText(document.body, TEXT_CHARS * 2) : '', TEXT_CHARS),
    errors: pageAlerts(isSmall)
      .alerts.filter((alert) => alert.tone !== 'success')
      .map((alert) => alert.text),
    can_sign_out: targets.some((target) => /(\b|_)(log|sign)[-_]?(out|off)(\b|_)/i.test(target)),
    controls,
    containers: [...containers].map((container) => ({ key: keyOf(container), ...describeContainer(container) })),
  };
}

export function identifyControl(inDocument: string, key: number) {
  const element = inDocument === documentId ? byKey.get(key)?.deref() : null;
  if (!element?.isConnected) throw new ActionError('stale', { now: { gone: true } });
  return identify([element])[0];
}
