// The seam for engines without layout. The function of each name asks here first, and light/index.ts fills it in.

export let engine = { __proto__: null };

export function setEngine(overrides) {
  engine = overrides;
}
