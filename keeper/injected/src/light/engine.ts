// What stands in for style, geometry and hit tests on an engine that computes none.

import { allRoots, ancestor, childrenOf, parentOf, queryAll, styleOf } from '../dom/tree';
import { FAR_AWAY, hasBox, isRendered } from '../dom/visibility';
import { FIELD_TAGS } from '../semantics/roles';

// Properties that such an engine does not compute read as empty.
const INITIAL_STYLE = {
  display: 'inline', visibility: 'visible', opacity: '1', position: 'static', overflowX: 'visible', overflowY: 'visible',
  cursor: 'auto', backgroundImage: 'none', textShadow: 'none', color: 'rgb(0, 0, 0)', whiteSpace: 'normal',
};
const TAG_STYLE = {
  td: { display: 'table-cell' }, th: { display: 'table-cell' }, pre: { whiteSpace: 'pre' }, button: { display: 'inline-block' },
};

function styleWithDefaults(element) {
  const computed = getComputedStyle(element);
  const read = (name) => {
    if (name === 'getPropertyValue') return (property) => computed.getPropertyValue(property);
    const value = computed[name];
    const byTag = name === 'display' && value === 'none' ? null : TAG_STYLE[element.localName]?.[name];
    return byTag ?? (value || INITIAL_STYLE[name] || '');
  };
  return new Proxy({}, { get: (known, name) => (known[name] ??= read(name)) });
}

export const WITHOUT_LAYOUT = {
  formsAreUnclobbered: true,
  lacksGeometry: true,
  lacksClipboardEvents: true,
  computedStyle: styleWithDefaults,
  isConcealed: (style) =>
    (style.opacity === '0' ||
    (style.position !== 'static' && (parseFloat(style.left) < -FAR_AWAY || parseFloat(style.top) < -FAR_AWAY))) && 'wholly',
  isOverlaid: (element) => FIELD_TAGS.has(element.localName) && element.type !== 'text' && styleOf(element).opacity === '0' && hasBox(element),
  hasBox: (element) =>
    element.isConnected && styleOf(element).visibility === 'visible' &&
    !ancestor(element, (at) => !isRendered(at) || (parentOf(at)?.localName === 'details' && !childrenOf(parentOf(at)).includes(at))),
  allElements: () => allRoots().flatMap((root) => queryAll(root, root === document ? 'body, body *' : '*')),
  elementAt: (x, y) => document.elementFromPoint(x, y), // Shadow roots have no hit test.
};
