// Watching what text the page writes after some input.

import { tidy } from '../base/strings';
import { isElement, isText, parentOf, unclobbered } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { visibleText } from '../semantics/text';

const WATCH_MS = 60000; // In case nobody asks.
export let written = null;

// A field may pass its keys on, and the page then shows them somewhere else.
export function watchText() {
  written?.observer.disconnect();
  const nodes = new Set();
  const note = (changes) => changes.forEach(({ type, target, addedNodes }) => (type === 'characterData' ? [target] : addedNodes).forEach((node) => nodes.add(node)));
  const observer = new MutationObserver(note);
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  written = { observer, nodes };
  setTimeout(() => (observer.disconnect(), nodes.clear()), WATCH_MS);
}

// What has been written since, outside alerts.
export function writtenText() {
  const { observer, nodes = [] } = written ?? {};
  observer?.disconnect();
  written = null;
  const holders = new Set([...nodes].filter((node) => unclobbered(node).isConnected).map((node) => (isText(node) ? parentOf(node) : unclobbered(node))));
  const shown = [...holders].filter((holder) => holder && isElement(holder) && isVisible(holder) && !holder.closest('[role=alert]'));
  return shown.slice(0, 200).map((holder) => tidy(visibleText(holder, 5000))).join('\n');
}
