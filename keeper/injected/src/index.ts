// The entry point for engines that lay pages out.

import { METHODS, createInjectedScript } from './api';

injectedScript = createInjectedScript(METHODS);
