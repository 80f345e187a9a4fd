// What the keeper sends. See `state` in keeper/guests/live_view.py.

export interface Tab {
  id: string;
  title: string;
  url: string;
}

export interface PageDialog {
  id: number;
  type: string;
  message: string;
  defaultValue?: string;
}

export interface SelectOption {
  index: number;
  label: string;
  group: string;
  selected: boolean;
  disabled: boolean;
}

export type SelectPrompt = { id: number; kind: 'select'; label: string; options: SelectOption[] };
export type InputPrompt = { id: number; kind: 'input' } & Record<
  'label' | 'type' | 'value' | 'min' | 'max' | 'step',
  string
>;
export type LoginPrompt = { id: number; kind: 'login'; origin: string; realm: string };
export type FilesPrompt = { id: number; kind: 'files'; multiple: boolean; accept: string; maxBytes: number };
export type Prompt = SelectPrompt | InputPrompt | LoginPrompt | FilesPrompt;

export interface Download {
  id: number;
  name: string;
  state: 'inProgress' | 'completed' | 'canceled';
}

// Points and boxes are fractions of the picture.
export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface TextField extends Box {
  focused: boolean;
  password: boolean;
  inputMode: string;
  autocomplete: string;
}

export interface State {
  profile: string;
  note: string | null;
  minutesLeft: number;
  viewOnly: boolean;
  others: { controlling: number; watching: number };
  tabs: Tab[];
  shown: string | null;
  url: string;
  loading: boolean;
  trouble: 'restarting' | 'stuck' | null;
  notice: { at: number; text: string } | null;
  dialog: PageDialog | null;
  // A link that only watches gets none of these.
  prompt?: Prompt | null;
  downloads?: Download[];
  fields?: TextField[];
  canFit?: boolean;
  fitted?: boolean;
  recording?: { skill: string; steps: number } | null;
}

export interface Ending {
  tone: string;
  title: string;
  advice: string;
}

export interface Command {
  do: string;
  [detail: string]: unknown;
}

// What the connection tells the other modules.
export interface Events {
  open: undefined;
  live: boolean;
  state: State;
  picture: Blob;
  copied: string;
  error: string;
  ended: Ending;
}
