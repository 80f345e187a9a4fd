// Comparing a recorded text with the page's. A label may be punctuated anew; a record's name may not.

import { foldCase } from '../base/strings';

// Case, spacing and punctuation are no change, except where they are the meaning: 1.5 and 15, C++ and C#, + and −.
export function matchKey(text: string): string {
  const plain = text.normalize('NFKC').toLowerCase();
  if (!/[\p{L}\p{N}]/u.test(plain)) return plain.replace(/\s/g, '');
  return plain
    .match(/[\p{L}\p{N}+%\p{Sc}]\p{M}*|(?<=\p{L})#|(?<=\d)[^\p{L}\p{N}](?=\d)|(?<![\p{L}\p{N}])[-−](?=\d)/gu)!
    .join('');
}

// The marks inside a name tell records apart: ann.lee is not annlee.
const spelling = (text: string) =>
  foldCase(text.normalize('NFKC'))
    .replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$/gu, '')
    .replace(/ ?([^\p{L}\p{N}\p{M} ]) ?/gu, '$1')
    .replace(/\p{Pd}/gu, '-')
    .replace(/[\p{Pi}\p{Pf}"]/gu, "'");

// New markup may split a text, and swallow the marks at the joints.
function spells(parts: string[], wanted: string): boolean {
  if (parts.map(matchKey).join('') !== matchKey(wanted)) return false;
  let rest = spelling(wanted);
  return parts.map(spelling).every((part) => {
    const isNext = rest.startsWith(part);
    rest = spelling(rest.slice(part.length));
    return isNext;
  });
}

export const isSameName = (one: string, other: string) => spells([one], other);

// Whether each wanted text is one text part, or a few in a row.
export function containsTexts(textParts: string[], wanted: string[]): boolean {
  const keys = textParts.map(matchKey);
  return wanted.every((text) => {
    const key = matchKey(text);
    return keys.some(
      (first, at) =>
        key.startsWith(first) && [1, 2, 3].some((length) => spells(textParts.slice(at, at + length), text)),
    );
  });
}

// Where a text has the words that were searched for, or -1. A number is never cut short: 1 is not 19.
export function indexOfWords(text: string, searched: string, mayBeCut = false): number {
  const [whole, part] = [text, searched].map(
    (each) =>
      ` ${
        each
          .normalize('NFKC')
          .toLowerCase()
          .match(/[\p{L}\p{N}]+/gu)
          ?.join(' ') ?? ''
      }`,
  );
  const isSpeltSo = spelling(text).includes(spelling(searched));
  return part.trim() && isSpeltSo ? `${whole} `.indexOf(mayBeCut && !/\d$/.test(part) ? part : `${part} `) : -1;
}
