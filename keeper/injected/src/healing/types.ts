// What a skill stores about an element. The keys are part of its file format.

import type { RoleAndName } from '../base/types';

export type Anchor = 'testid' | 'fieldName' | 'href';

// What tells the element from others with its role and name.
export interface Qualifier {
  row?: string[];
  column?: string;
  section?: string;
  id?: string;
  toldBy?: Anchor | 'id' | 'rowStart' | 'rowValues' | 'wholeRow' | 'nothing';
}

export interface Placement {
  header?: string;
  parent?: string;
}

export interface RecordedTarget extends RoleAndName, Qualifier, Placement, Partial<Record<Anchor, string>> {
  nameHolds?: string;
  password?: boolean;
  hidden?: boolean;
  markup?: string;
}
