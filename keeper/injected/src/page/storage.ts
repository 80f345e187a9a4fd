// What the journal asks of a document: how its storage and its script cookies have changed.

type StorageArea = 'localStorage' | 'sessionStorage';

// A removed item is null, and so are all of an area that cannot be read. A `digest` stands for a large area.
interface StorageChanges {
  items: Record<string, string | null> | null;
  whole?: boolean;
  digest?: number;
}

interface LoginChanges extends StorageChanges {
  session: StorageChanges;
  cookiesChanged: boolean;
}

const DIGESTED_CHARS = 1 << 16;
const lastStored: Partial<Record<StorageArea, Map<string, string>>> = {};
let lastCookies = '';

// As registry.journal.storable does it.
const storable = (text: string) =>
  text.isWellFormed?.() !== false
    ? text
    : `\0utf16:${text
        .split('')
        .map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'))
        .join('')}`;

// The Adler-32 sums of all items, XORed.
function storageDigest(items: Map<string, string>): number {
  const encoder = new TextEncoder();
  const bytes = new Uint8Array(3 << 10); // Few enough that the sums stay small integers.
  let digest = 0;
  for (const [name, value] of items) {
    let a = 1,
      b = 0;
    for (let rest = `${name}\0${storable(value)}`; rest; ) {
      const { read, written } = encoder.encodeInto(rest, bytes);
      for (let index = 0; index < written; index++) b = (b + (a += bytes[index])) | 0;
      a %= 65521;
      b %= 65521;
      rest = rest.slice(read);
    }
    digest ^= (b << 16) | a;
  }
  return digest >>> 0;
}

// Names are listed only when the count shows a new one, and a value that has not changed compares by its address.
function storageChanges(area: StorageArea, mayDigest: boolean, afresh: boolean): StorageChanges {
  const store = globalThis[area];
  const whole = afresh || !lastStored[area];
  if (whole) lastStored[area] = new Map();
  const known = lastStored[area]!;
  const changed: [string, string | null][] = [];
  let chars = 0;
  known.forEach((before, name) => {
    const value = store.getItem(name);
    if (value === before) return;
    changed.push([name, value]);
    if (value === null) known.delete(name);
    else known.set(name, value);
  });
  for (let index = 0, count = store.length; index < count && known.size < count; index++) {
    const name = store.key(index)!;
    if (known.has(name)) continue;
    const value = store.getItem(name)!;
    known.set(name, value);
    changed.push([name, value]);
    chars += name.length + value.length;
  }
  if (whole && mayDigest && chars > DIGESTED_CHARS) return { items: {}, whole: false, digest: storageDigest(known) };
  return { items: Object.fromEntries(changed.map(([name, value]) => [name, value && storable(value)])), whole };
}

// Reading document.cookie also waits for earlier writes to it.
export function loginChanges(mayDigest = false, afresh = false): LoginChanges {
  const changesIn = (area: StorageArea) => {
    try {
      return storageChanges(area, mayDigest, afresh);
    } catch {
      return { items: null }; // This document may have no storage.
    }
  };
  const before = lastCookies;
  try {
    lastCookies = document.cookie;
  } catch {}
  return { ...changesIn('localStorage'), session: changesIn('sessionStorage'), cookiesChanged: lastCookies !== before };
}
