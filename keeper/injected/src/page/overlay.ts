// Boxes and labels drawn over the page, for people and for annotated screenshots.

import { ownTimeout } from '../base/activity';
import type { DomElement, ElementId } from '../base/types';
import { clickSurfacesOf } from '../input/hit-target';
import { records, resolveRef } from '../refs/records';

let marksLayer: HTMLElement | null = null;

// Styles are set as properties, which a Content Security Policy allows.
function drawLayer(items: [element: DomElement, label: string | null][]): HTMLDivElement {
  const layer = document.createElement('div');
  layer.style.cssText = 'all:initial;position:absolute;left:0;top:0;z-index:2147483647;pointer-events:none';
  const root = layer.attachShadow({ mode: 'closed' });
  document.documentElement.append(layer);
  const origin = layer.getBoundingClientRect();
  const boxes = items.map(([element]) => (clickSurfacesOf(element).at(-1) ?? element).getBoundingClientRect());
  items.forEach(([, label], index) => {
    const { left, top, width, height } = boxes[index];
    const box = root.appendChild(document.createElement('div'));
    box.style.cssText = `position:absolute;left:${left - origin.left}px;top:${top - origin.top}px;width:${width}px;height:${height}px;outline:2px solid #e5007d`;
    if (!label) return;
    const tag = box.appendChild(document.createElement('span'));
    tag.textContent = label;
    tag.style.cssText = `position:absolute;left:-2px;${top + scrollY < 14 ? 'top' : 'bottom'}:100%;padding:0 3px;background:#e5007d;color:#fff;font:bold 11px/13px sans-serif;white-space:nowrap`;
  });
  return layer;
}

export function highlight(id: ElementId, label: string | null, seconds: number): void {
  const element = resolveRef(id);
  element.scrollIntoView({ block: 'nearest', behavior: 'instant' });
  const layer = drawLayer([[element, label]]);
  ownTimeout(() => layer.remove(), seconds * 1000);
}

export function drawMarks(labels: [ElementId, string][]): void {
  marksLayer?.remove();
  const items = labels.flatMap(([id, label]): [DomElement, string][] => {
    const element = records.get(id)?.element.deref();
    return element?.isConnected ? [[element, label]] : [];
  });
  marksLayer = items.length ? drawLayer(items) : null;
}

// A constructed sheet, which a Content Security Policy allows. Returns how many rules it has.
export function addStyle(css: string): number {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return sheet.cssRules.length;
}
