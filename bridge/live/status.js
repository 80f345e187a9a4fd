// Who has the browser, what they are asked to do, and whether the picture is live.

/** @import {Ending, State} from './types' */
import { on, send } from './connection.js';
import { $, changeDetector, create, showError, showText } from './dom.js';
import { focusPage } from './keyboard.js';
import { state } from './state.js';

const LONG_OUTAGE_MS = 6000;
const TROUBLES = {
  restarting: 'The browser stopped. It is being restarted, with the login kept…',
  stuck: 'The page is not answering. Wait a moment, or reload it.',
};

const noticeChanged = changeDetector();
/** @type {number | null} */
let lostAt = null;

/** @type {(count: number, one: string, many: string) => string} */
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

function outage() {
  const lost = 'Connection lost. The picture is not live and takes no input. Reconnecting…';
  if (lostAt === null || Date.now() - lostAt < LONG_OUTAGE_MS) return lostAt === null ? '' : lost;
  const command = `cloakctl handoff ${state?.profile ?? 'PROFILE'}${state?.viewOnly ? ' --watch' : ''}`;
  return `${lost} Check your network or tunnel. If cloakctl has stopped, “${command}” brings this link back.`;
}

function showTrouble() {
  const trouble = outage() || (state?.trouble ? TROUBLES[state.trouble] : '');
  const dialog = state?.viewOnly && state.dialog ? `The page shows a dialog: ${state.dialog.message}` : '';
  showText($('trouble'), trouble || dialog);
  $('light').className = `dot ${trouble ? 'warn' : state?.viewOnly ? 'info' : 'good'}`;
  $('stage').classList.toggle('stale', lostAt !== null || state?.trouble === 'restarting');
  const buttons = /** @type {NodeListOf<HTMLButtonElement>} */ (
    document.querySelectorAll('button.controls, footer button')
  );
  for (const button of buttons) button.disabled = lostAt !== null;
}

/** @param {State} state */
function showOthers({ viewOnly, others: { controlling, watching } }) {
  const has = viewOnly
    ? counted(controlling, 'person has', 'people have')
    : counted(controlling, 'other person has', 'other people have');
  const parts = [
    controlling && `${has} control${viewOnly ? '' : ' too'}`,
    watching && `${watching}${viewOnly ? ' more' : ''} watching`,
  ];
  showText($('others'), parts.filter(Boolean).join(' · '));
  $('others').classList.toggle('warn', controlling > 0 && !viewOnly);
}

function offerWholeNote() {
  $('more').hidden = !$('note').matches('.whole') && $('note').scrollHeight <= $('note').clientHeight + 1;
}

/** @param {State} state */
function render(state) {
  const { profile, viewOnly, note, minutesLeft: minutes, recording, notice } = state;
  document.title = `${profile} · cloakctl ${viewOnly ? 'live view' : 'handoff'}`;
  $('app').classList.add(viewOnly ? 'view-only' : 'controlling');
  showText($('role'), viewOnly ? 'Watching' : 'You are in control of');
  showText($('profile'), profile);
  const usual = viewOnly ? 'This link is only for watching.' : 'Agents are paused until you press Done.';
  showText($('note'), note || usual);
  $('note').classList.toggle('muted', !note);
  offerWholeNote();
  showText($('left'), minutes > 90 ? `${Math.round(minutes / 60)} h left` : `${Math.max(minutes, 1)} min left`);
  showText(
    $('recording'),
    recording ? `Recording ${recording.skill} · ${counted(recording.steps, 'step', 'steps')}` : '',
  );
  showOthers(state);
  showTrouble();
  if (noticeChanged(notice)) {
    $('notice-text').textContent = notice?.text ?? '';
    $('notice').hidden = !notice;
  }
}

/** @param {Ending} ending */
function showEnding({ tone, title, advice }) {
  for (const part of document.querySelectorAll('dialog')) part.remove();
  $('app').hidden = true;
  $('ending').hidden = false;
  document.title = `${title} · cloakctl`;
  $('verdict').replaceChildren(create('span', { className: `dot ${tone}` }), title);
  $('advice').replaceChildren(...advice.split('`').map((part, at) => (at % 2 ? create('code', {}, part) : part)));
  $('verdict').focus();
}

on('state', render);
on('error', showError);
on('ended', showEnding);
on('live', (isLive) => {
  lostAt = isLive ? null : (lostAt ?? Date.now());
  showTrouble();
});
addEventListener('resize', offerWholeNote);

$('more').onclick = () => {
  const isWhole = $('note').classList.toggle('whole');
  Object.assign($('more'), { textContent: isWhole ? 'Less' : 'More', ariaExpanded: String(isWhole) });
  $('note').tabIndex = isWhole ? 0 : -1; // It may scroll.
};
$('notice-close').onclick = () => {
  $('notice').hidden = true;
  focusPage();
};
$('done').onclick = () => send({ do: 'done' });
