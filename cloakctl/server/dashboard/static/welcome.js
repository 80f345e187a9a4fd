// What an empty home shows.

import { h } from './dom.js';

const STEPS = [
  ['Open a profile', 'cloakctl open work --create --url https://example.com'],
  ['Sign in by hand, with Take over here or from a shell', 'cloakctl handoff work'],
  ['Give it to your agents', 'cloakctl setup'],
];

export const welcome = () =>
  h(
    'section.card.welcome',
    { key: 'welcome' },
    h('h2', {}, 'No profiles yet'),
    h('p.muted', {}, 'A profile is a browser that stays signed in. Yours will appear here.'),
    h(
      'ol',
      {},
      STEPS.map(([what, command]) => h('li', {}, h('p', {}, what), h('code', {}, command))),
    ),
  );
