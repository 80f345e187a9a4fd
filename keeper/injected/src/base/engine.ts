// The seam for engines without layout. Functions that differ there ask `engine`, which light/index.ts sets.

import type { DomElement, Style } from './types';

export interface EngineOverrides {
  lacksFormClobbering: boolean;
  lacksGeometry: boolean;
  lacksClipboardEvents: boolean;
  computedStyle(element: DomElement): Style;
  isVisuallyHidden(style: Style): 'wholly' | false;
  isTransparentOverlay(element: DomElement): boolean;
  hasBox(element: DomElement): boolean;
  allElements(): DomElement[]; // For want of a :host selector.
  elementAt(x: number, y: number): DomElement | null;
}

export let engine: Partial<EngineOverrides> = {};

export function setEngine(overrides: EngineOverrides): void {
  engine = overrides;
}
