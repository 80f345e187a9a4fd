// Types that many modules share. Nothing here is emitted.

// Any element. The script tells elements apart by tag and role, never by `instanceof`, which fails on a form's proxy.
// So what only some tags have is optional here, and a `!` on it follows a test of the tag.
export interface DomElement extends HTMLElement {
  readonly accept?: string;
  readonly checked?: boolean;
  readonly control?: DomElement | null;
  readonly coords?: string;
  readonly defaultValue?: string;
  readonly editContext?: { text: string } | null;
  readonly files?: FileList | null;
  readonly form?: HTMLFormElement | null;
  readonly href?: string;
  readonly indeterminate?: boolean;
  readonly list?: HTMLDataListElement | null;
  readonly max?: string;
  readonly min?: string;
  readonly multiple?: boolean;
  readonly name?: string;
  readonly open?: boolean;
  readonly options?: HTMLOptionsCollection;
  readonly ownerSVGElement?: SVGSVGElement | null;
  readonly readOnly?: boolean;
  readonly scope?: string;
  readonly selectedOptions?: HTMLCollectionOf<HTMLOptionElement>;
  readonly selectionEnd?: number | null;
  readonly selectionStart?: number | null;
  readonly size?: number;
  readonly src?: string;
  readonly step?: string;
  readonly type?: string;
  readonly useMap?: string;
  readonly validationMessage?: string;
  readonly validity?: ValidityState;
  value?: string;
  assignedNodes?(): Node[];
  select?(): void;
  setSelectionRange?(start: number, end: number): void;
}

export type Root = Document | ShadowRoot;
export type Style = CSSStyleDeclaration;

// The number behind a ref, within one document. Where it is optional, 0 is none.
export type ElementId = number;

export interface RoleAndName {
  role: string;
  name: string;
}

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

// Pixels from the top left corner of an element.
export type Offset = [x: number, y: number];

// a, b, c, d, e and f, as CSS writes them.
export type Matrix = number[];
