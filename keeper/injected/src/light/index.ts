// The entry point for the light engines, which lay nothing out.

import { createInjectedScript, METHODS } from '../api';
import { setEngine } from '../base/engine';
import { WITHOUT_LAYOUT } from './engine';
import { LIGHT_METHODS } from './methods';

setEngine(WITHOUT_LAYOUT);
injectedScript = createInjectedScript({ ...METHODS, ...LIGHT_METHODS });
