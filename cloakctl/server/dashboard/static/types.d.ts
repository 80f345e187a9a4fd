// What the verbs in cloakctl/verbs/dashboard/ return.

export interface Problem {
  error: string;
  hint?: string;
}

export interface Approval {
  id: string;
  profile: string;
  method: string;
  url: string;
  fields: { name: string; value: string }[];
  truncated: boolean;
  cause: string | null;
  owner: string | null;
  screenshot: string | null;
  expires: string;
}

export interface Site {
  url: string;
  text: string | null;
  selector: string | null;
  cookie: string | null;
  verdict?: string;
  at?: string;
}

export interface Handoff {
  path: string;
  note: string | null;
  owner: string | null;
  pauses: boolean;
  expires: string;
}

export interface Profile {
  profile: string;
  state: string;
  lastUsed?: string | null;
  tabs?: number;
  owners: string[];
  sites: Site[];
  hasVault?: boolean;
  handoff?: Handoff;
  problem?: Problem;
}

export interface Preview {
  memoryMB?: number;
  tab?: string;
  jpeg?: string | null;
  unresponsive?: boolean;
}

export interface Schedule {
  name: string;
  job?: string;
  profile?: string;
  when?: string;
  next: string | null;
  lastRun: string | null;
  lastOk: boolean | null;
  paused: boolean;
  running?: boolean;
  damaged?: boolean;
  failures?: number;
  error?: string;
  hint?: string;
  workflow?: string | null;
  stamp?: string | null;
}

export interface Rows {
  total: number;
  succeeded: number;
  failed: number;
}

export interface RunningMap extends Rows {
  id: string;
  workflow: string;
  out: string;
  profiles: string[];
  began: string;
}

export interface Run {
  kind: 'workflow' | 'skill';
  name: string;
  stamp: string;
  ts: string;
  ok: boolean;
  durationMs: number | null;
  error: string | null;
  rows: Rows | null;
  profile: string | null;
  profiles: string[] | null;
}

export interface Overview {
  host: string;
  now: number;
  approvals: Approval[];
  profiles: Profile[];
  schedules: Schedule[];
  maps: RunningMap[];
  runs: Run[];
}

export interface Command {
  ts: string;
  profile: string;
  cmd: string;
  rc: number;
  ms: number;
  code?: string;
  owner?: string;
}

export interface Activity {
  commands: Command[];
  hasMore: boolean;
}

/** An element to be drawn. Each of `props` is an attribute, but for `on…` listeners. */
export interface VNode {
  tag: string;
  props: Record<string, unknown>;
  children: (VNode | string)[];
}

export type Child = VNode | string | false | null | undefined | Child[];
