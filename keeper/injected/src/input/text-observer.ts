// Watching what text the page writes after some input.

import { ownTimeout } from '../base/activity';
import { normalizeWhiteSpace } from '../base/strings';
import { isElement, isText, parentOf, safeNode } from '../dom/tree';
import { isVisible } from '../dom/visibility';
import { visibleText } from '../semantics/text';

const WATCH_MS = 60000; // In case nobody asks.
export let observed: { observer: MutationObserver; nodes: Set<Node> } | null = null;

// A field may pass its keys on, and the page then shows them somewhere else.
export function observeText(): void {
  observed?.observer.disconnect();
  const nodes = new Set<Node>();
  const note = (changes: MutationRecord[]) => {
    for (const { type, target, addedNodes } of changes) {
      if (type === 'characterData') nodes.add(target);
      else addedNodes.forEach((node) => void nodes.add(node));
    }
  };
  const observer = new MutationObserver(note);
  observer.observe(document, { subtree: true, childList: true, characterData: true });
  observed = { observer, nodes };
  ownTimeout(() => {
    observer.disconnect();
    nodes.clear();
  }, WATCH_MS);
}

// What has been written since, outside alerts.
export function takeObservedText(): string {
  const { observer, nodes = [] } = observed ?? {};
  observer?.disconnect();
  observed = null;
  const holders = new Set(
    [...nodes]
      .filter((node) => safeNode(node).isConnected)
      .map((node) => (isText(node) ? parentOf(node) : safeNode(node))),
  );
  const shown = [...holders]
    .filter((holder) => !!holder && isElement(holder))
    .filter((holder) => isVisible(holder) && !holder.closest('[role=alert]'));
  return shown
    .slice(0, 200)
    .map((holder) => normalizeWhiteSpace(visibleText(holder, 5000)))
    .join('\n');
}
