// The keeper's latest state. Every module imports this before it listens, so it is up to date for them.

/** @import {State} from './types' */
import { on } from './connection.js';

/** @type {State | null} */
export let state = null;

export const controls = () => !!state && !state.viewOnly;

on('state', (next) => (state = next));
