// The row of text that tells an element from others with the same role and name.

import { pass } from '../base/cache';
import { shorten, tally, tidy, words } from '../base/strings';
import { ancestor, childrenOf, contains, isElement, isPassword, isText, parentOf, unclobbered } from '../dom/tree';
import { isRendered } from '../dom/visibility';
import { editorSurface } from '../semantics/custom-controls';
import { describe } from '../semantics/describe';
import { FIELD_TAGS, roleOf } from '../semantics/roles';
import { valueOf } from '../semantics/text';

export const ROW_ROLES = words('row listitem article option treeitem dialog alertdialog');
export const ROW_PIECES = 60;
const DIALOG_PIECES = 4;
const TICKING = new RegExp(
  '\\b\\d{1,2}:\\d\\d:\\d\\d(\\.\\d+)?(\\s?[ap]m)?|\\b(just now|moments? ago)\\b|' +
  '\\b(\\d+|an?|a few)\\s?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)\\s(ago|left|remaining)\\b|^\\d+\\s?[smh]$', 'gi');
const QUANTITY = /^(\d{1,3}|\p{Sc}\s?[\d.,]+|[\d.,]+\s?[\p{Sc}%])$/u;

export const withoutClocks = (text) => text.replace(TICKING, '⏱');
export const isRow = (element) => ROW_ROLES.has(roleOf(element)) || /\bcard\b/.test(element.getAttribute('class') ?? '');

// A row's text, in order. `weak` pieces change in ordinary use, and count only where nothing else tells rows apart.
export function piecesOf(nodes) {
  const pieces = [];
  const add = (text, weak, from) => text && pieces.push({ text: shorten(text, 200), weak, from });
  const collect = (node, weak) => {
    if (pieces.length >= ROW_PIECES) return;
    if (isText(node)) {
      const text = tidy(node.data);
      return add(text, weak || !/[\p{L}\p{N}]/u.test(withoutClocks(text)), node);
    }
    if (!isElement(node) || !isRendered(node)) return;
    const role = roleOf(node);
    if (role === 'img') add(tidy(node.getAttribute('alt') ?? ''), weak, node);
    if (role === 'img' || role === 'link') add(node.getAttribute('href') ?? node.getAttribute('src'), true, node);
    if (FIELD_TAGS.has(node.localName) || node.isContentEditable) {
      return add(isPassword(node) || editorSurface(node) ? '' : tidy(valueOf(node)), true, node);
    }
    const passing = /^(button|alert|status|timer)$/.test(role) || node.hasAttribute('aria-live');
    for (const child of childrenOf(node)) collect(child, weak || (passing && !nodes.includes(node)));
  };
  for (const node of nodes) collect(node, false);
  return pieces;
}

// `flat` rows have no element of their own: they are the siblings since the previous twin.
export function rowPieces(row, flat) {
  if (!flat) return pass.pieces.get(row) ?? pass.pieces.set(row, piecesOf([row])).get(row);
  const nodes = [];
  for (let at = unclobbered(row.previousSibling); at && nodes.length < ROW_PIECES; at = unclobbered(at.previousSibling)) {
    if (isElement(at) && at.localName === row.localName && sameLabel(describe(at), describe(row))) break;
    nodes.unshift(at);
  }
  return piecesOf(nodes);
}

const sameLabel = (one, other) => one.role === other.role && one.name === other.name;

export function ordinalOf(row) {
  const siblings = unclobbered(row.parentNode)?.children ?? [];
  pass.ordinals ??= new Map();
  if (!pass.ordinals.has(row)) {
    let count = 0;
    for (const sibling of Array.from(siblings, (each) => unclobbered(each))) pass.ordinals.set(sibling, sibling.querySelector(':scope > th + th') ? 0 : ++count);
  }
  return pass.ordinals.get(row);
}

// For each twin, the largest part of the page that holds it and no other, up to a row with something to say.
export function rowsOf(twins) {
  const held = new Map();
  for (const twin of twins) {
    for (let at = twin; at; at = parentOf(at)) {
      held.set(at, (held.get(at) ?? 0) + 1);
      if (held.get(at) > 2) break;
    }
  }
  return twins.map((twin) => {
    let row = twin;
    const says = () => rowPieces(row).some((piece) => !piece.weak && !contains(twin, piece.from));
    while (held.get(parentOf(row)) === 1 && !(row !== twin && isRow(row) && says())) row = parentOf(row);
    return { row, flat: row === twin || !rowPieces(row).some((piece) => !contains(twin, piece.from)) };
  });
}

export const keyOf = (piece) => (piece.weak ? piece.text : withoutClocks(piece.text));

// The pieces that must stay, for each of a set of twins.
export function contextsOf(twins) {
  const rows = rowsOf(twins);
  const kinds = tally(rows.map(({ row }) => row.localName));
  const all = rows.map(({ row, flat }, index) => rowPieces(row, flat).filter((p) => !contains(twins[index], p.from) || p.from === twins[index] && roleOf(p.from) === 'link'));
  const firm = all.map((pieces) => pieces.filter((piece) => !piece.weak));
  const signature = (pieces) => pieces.map(keyOf).join('\n');
  const wordy = (pieces) => pieces.filter((piece, at) => !at || !QUANTITY.test(piece.text));
  const signatures = tally(firm.map(signature));
  const wordySignatures = tally(firm.map((pieces) => signature(wordy(pieces))));
  const shared = tally(firm.flatMap((pieces) => pieces.map((piece, at) => `${at} ${keyOf(piece)}`)));
  return rows.map(({ row, flat }, index) => {
    // Twins that are not repeats of one structure, such as a link in both header and footer, have no rows.
    if (kinds.get(row.localName) === 1 || (!isRow(row) && firm[index].length > ROW_PIECES / 2)) return loneContext(twins[index]);
    const unique = signatures.get(signature(firm[index])) === 1;
    const telling = firm[index].filter((piece, at) => !at || shared.get(`${at} ${keyOf(piece)}`) < twins.length);
    const needs = (unique ? telling : all[index]).map((piece, at) => ({
      text: unique ? keyOf(piece) : piece.text,
      ordinal: unique && !at && telling.length > 1 && parseInt(piece.text.replace('#', '')) === ordinalOf(row) && /^#?\d+\.?$/.test(piece.text),
      quantity: unique && at > 0 && QUANTITY.test(piece.text) && wordySignatures.get(signature(wordy(firm[index]))) === 1,
    }));
    return { row, flat, needs };
  });
}

// With no twin, only the title of an evident row or card has to stay, or what a dialog asks.
export function loneContext(element) {
  const row = ancestor(parentOf(element), isRow);
  const telling = row ? rowPieces(row).filter((piece) => !piece.weak && /\p{L}|\d{3}/u.test(piece.text) && !contains(element, piece.from)) : [];
  const kept = telling.slice(0, row && /dialog/.test(roleOf(row)) ? DIALOG_PIECES : 1);
  return { row, flat: false, needs: kept.map((piece) => ({ text: keyOf(piece) })) };
}

export const rowText = (pieces, element) =>
  shorten(pieces.filter((piece) => !piece.weak && !contains(element, piece.from)).map((piece) => piece.text).join(' | '), 200);
