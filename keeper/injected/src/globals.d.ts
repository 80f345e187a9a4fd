// What the DOM's own typings lack.

// Declared and returned by the wrapper that `build` puts around a bundle.
declare let injectedScript: import('./api').InjectedScript;
