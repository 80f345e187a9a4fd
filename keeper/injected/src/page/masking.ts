// Hiding secrets for a screenshot. The keeper picks the texts to hide, so no secret is sent into the page.

import type { DomElement } from '../base/types';
import { childrenOf, hidesValue, isElement, isText, NOT_RENDERED, rawNode, styleOf } from '../dom/tree';

// An element's index in `owners`, and a text that it shows. Null stands for a value that is always hidden.
type Piece = [owner: number, text: string | null];
// The pieces of one block, in order: a secret may be spread over several.
type Block = [owner: number, pieces: Piece[]];

const GREY_BOX = { filter: 'contrast(0)', backgroundColor: 'rgb(128, 128, 128)', color: 'rgba(0, 0, 0, 0)' };

let owners: DomElement[] = [];
const masks = new Map<DomElement, Animation[]>();

export function unmaskedTexts(): Block[] {
  const blocks: Block[] = [];
  owners = [];
  const visit = (element: DomElement, outer: Piece[] | null): void => {
    if (masks.has(element) || NOT_RENDERED.has(element.localName)) return;
    const { display } = styleOf(element);
    if (display === 'none') return;
    const owner = owners.push(element) - 1;
    const pieces = outer && /^(inline|contents)/.test(display) ? outer : [];
    if (pieces !== outer) blocks.push([owner, pieces]);
    if (element.localName === 'select')
      pieces.push([owner, Array.from(element.options!, (option) => option.label).join('\n')]);
    else if (element.localName === 'input' || element.localName === 'textarea')
      pieces.push([owner, element.value && hidesValue(element) ? null : element.value!]);
    else
      for (const child of childrenOf(element)) {
        if (isElement(child)) visit(child, pieces);
        else if (isText(child)) pieces.push([owner, child.data]);
      }
  };
  if (document.documentElement) visit(document.documentElement, null);
  return blocks.filter(([, pieces]) => pieces.length);
}

// An animation changes no attribute, reaches into shadow roots and dialogs, and passes a Content Security Policy.
// Returns whether all are hidden: a style that is `!important` beats it.
export function maskTexts(indexes: number[]): boolean {
  return indexes.every((index) => {
    const element = owners[index];
    const hold = (style: Keyframe) => element.animate([style, style], { fill: 'both' });
    const style = getComputedStyle(rawNode(element));
    masks.set(element, [...(masks.get(element) ?? []), hold(GREY_BOX)]);
    const isBox = !element.ownerSVGElement && style.color === GREY_BOX.color;
    if (isBox && style.backgroundColor === GREY_BOX.backgroundColor && style.filter === GREY_BOX.filter) return true;
    masks.get(element)!.push(hold({ opacity: 0 }));
    return style.opacity === '0' && style.display !== 'contents';
  });
}

export function removeMasks(): void {
  for (const animation of [...masks.values()].flat()) animation.cancel();
  masks.clear();
  owners = [];
}
