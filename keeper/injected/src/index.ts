// The entry point for engines that lay pages out.

import { createInjectedScript, METHODS } from './api';

injectedScript = createInjectedScript(METHODS);
