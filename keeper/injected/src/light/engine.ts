// What stands in for style, geometry and hit tests on an engine that computes none.

import type { EngineOverrides } from '../base/engine';
import type { DomElement, Style } from '../base/types';
import { allRoots, ancestor, childrenOf, parentOf, queryAll, styleOf } from '../dom/tree';
import { hasBox, isRendered, OFFSCREEN_PIXELS } from '../dom/visibility';
import { FIELD_TAGS } from '../semantics/roles';

// Properties that such an engine does not compute read as empty.
const INITIAL_STYLE: Record<string, string | undefined> = {
  display: 'inline',
  visibility: 'visible',
  opacity: '1',
  position: 'static',
  overflowX: 'visible',
  overflowY: 'visible',
  cursor: 'auto',
  backgroundImage: 'none',
  textShadow: 'none',
  color: 'rgb(0, 0, 0)',
  whiteSpace: 'normal',
};
const TAG_STYLE: Record<string, Record<string, string> | undefined> = {
  td: { display: 'table-cell' },
  th: { display: 'table-cell' },
  pre: { whiteSpace: 'pre' },
  button: { display: 'inline-block' },
};

function styleWithDefaults(element: DomElement): Style {
  const computed = getComputedStyle(element);
  const read = (name: string) => {
    if (name === 'getPropertyValue') return (property: string) => computed.getPropertyValue(property);
    const value = computed[name as 'display'];
    const byTag = name === 'display' && value === 'none' ? null : TAG_STYLE[element.localName]?.[name];
    return byTag ?? (value || INITIAL_STYLE[name] || '');
  };
  return new Proxy({} as Style & Record<string, unknown>, {
    get: (known, name: string) => (known[name] ??= read(name)),
  });
}

export const WITHOUT_LAYOUT: EngineOverrides = {
  lacksFormClobbering: true,
  lacksGeometry: true,
  lacksClipboardEvents: true,
  computedStyle: styleWithDefaults,
  isVisuallyHidden: (style) =>
    (style.opacity === '0' ||
      (style.position !== 'static' &&
        (parseFloat(style.left) < -OFFSCREEN_PIXELS || parseFloat(style.top) < -OFFSCREEN_PIXELS))) &&
    'wholly',
  isTransparentOverlay: (element) =>
    FIELD_TAGS.has(element.localName) && element.type !== 'text' && styleOf(element).opacity === '0' && hasBox(element),
  hasBox: (element) =>
    element.isConnected &&
    styleOf(element).visibility === 'visible' &&
    !ancestor(
      element,
      (at) => !isRendered(at) || (parentOf(at)?.localName === 'details' && !childrenOf(parentOf(at)!).includes(at)),
    ),
  allElements: () => allRoots().flatMap((root) => queryAll(root, root === document ? 'body, body *' : '*')),
  elementAt: (x, y) => document.elementFromPoint(x, y) as DomElement | null, // Shadow roots have no hit test.
};
