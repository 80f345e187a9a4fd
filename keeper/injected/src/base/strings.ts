// Text helpers that know nothing of the page.

export const words = (text) => new Set(text.split(' '));
export const tidy = (text) => text.replace(/[\s\x00-\x1f\x7f-\x9f]+/g, ' ').replace(/[\u200b\u00ad]/g, '').trim();
export const shorten = (text, limit) => (text.length > limit ? [...text.slice(0, limit + 1)].slice(0, -1).join('') + '…' : text);
export const quote = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;

export const folded = (text) => tidy(text).toLowerCase();
const escapeForPattern = (text) => text.replace(/[.*+?^${}()|[\]\\/]/g, '\\$&');

// 2 for the whole text, 1 for whole words of it, else 0. "Save" must not find "Unsaved", nor "Item 1" "Item 12".
export function textMatcher(wanted, anywhere) {
  const text = folded(wanted);
  const edge = (char) => !anywhere && /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{N}]/u.test(char);
  const before = edge(text[0]) ? '(?<![\\p{L}\\p{N}])' : '';
  const after = edge(text.at(-1)) ? '(?![\\p{L}\\p{N}])' : '';
  const part = new RegExp(before + escapeForPattern(text) + after, 'u');
  return (found) => ((found = folded(found ?? '')) === text ? 2 : part.test(found) ? 1 : 0);
}

export function tally(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

export function digest(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}
