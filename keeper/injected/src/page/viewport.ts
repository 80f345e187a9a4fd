// What is on the screen, and what has the focus.

import { ownTimeout } from '../base/activity';
import type { ElementId } from '../base/types';
import { contains, elementAt, focusedElement, frameIds, isFrame, pageScroller, rawNode, styleOf } from '../dom/tree';
import { type Identified, identify } from '../refs/locate';
import { resolveRef } from '../refs/records';

// Whether no scroller cuts it off and nothing lies over its middle.
export async function isFullyVisible(id: ElementId): Promise<boolean> {
  const element = resolveRef(id);
  const ratio = await new Promise<number>((resolve) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      resolve(entry.intersectionRatio);
    });
    observer.observe(rawNode(element));
    ownTimeout(() => resolve(0), 500); // A frame that is off the screen is not drawn.
  });
  const { x, y, width, height } = element.getBoundingClientRect();
  const hit = elementAt(x + width / 2, y + height / 2);
  return ratio > 0.99 && (styleOf(element).pointerEvents === 'none' || (!!hit && contains(element, hit)));
}

export function viewport(): { x: number; y: number; width: number; height: number } {
  const page = pageScroller();
  return {
    x: scrollX,
    y: scrollY,
    width: Math.max(page.scrollWidth, innerWidth),
    height: Math.max(page.scrollHeight, innerHeight),
  };
}

export function focusedRef(): Identified | { frame: string | undefined } | null {
  const element = focusedElement();
  if (element && isFrame(element)) return { frame: frameIds.get(element) };
  return element && (element !== document.body || element.isContentEditable) ? identify([element])[0] : null;
}
