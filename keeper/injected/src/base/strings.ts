// Text helpers that know nothing of the page.

export const wordSet = (text: string) => new Set(text.split(' '));
export const normalizeWhiteSpace = (text: string) =>
  text
    .replace(/[\s\x00-\x1f\x7f-\x9f]+/g, ' ')
    .replace(/[\u200b\u00ad]/g, '')
    .trim();
export const truncate = (text: string, limit: number) =>
  text.length > limit ? `${[...text.slice(0, limit + 1)].slice(0, -1).join('')}…` : text;
export const quote = (text: string) => `'${text.replace(/[\\']/g, '\\$&')}'`;

export const foldCase = (text: string) => normalizeWhiteSpace(text).toLowerCase();
const escapeForPattern = (text: string) => text.replace(/[.*+?^${}()|[\]\\/]/g, '\\$&');

// 2 for the whole text, 1 for whole words of it, else 0. "Save" must not find "Unsaved", nor "Item 1" "Item 12".
export function textMatcher(wanted: string): (found: string | null) => 0 | 1 | 2 {
  const text = foldCase(wanted);
  const edge = (char: string | undefined) =>
    /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{N}]/u.test(String(char));
  const before = edge(text[0]) ? '(?<![\\p{L}\\p{N}])' : '';
  const after = edge(text.at(-1)) ? '(?![\\p{L}\\p{N}])' : '';
  const part = new RegExp(before + escapeForPattern(text) + after, 'u');
  return (found: string | null) => ((found = foldCase(found ?? '')) === text ? 2 : part.test(found) ? 1 : 0);
}

export function countEach(keys: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

export function hashText(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}
