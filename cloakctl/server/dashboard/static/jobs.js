// Maps under way, schedules and past runs.

/** @import { Overview, Rows, Run, RunningMap, Schedule } from './types.js' */
import * as actions from './actions.js';
import { h } from './dom.js';
import { counted, duration, number } from './format.js';
import { button, emptyNote, facts, reportLink, section, shortList, status, time } from './widgets.js';

const namesOf = (/** @type {string[]} */ profiles) =>
  profiles.length > 3 ? counted(profiles.length, 'profile') : profiles.join(', ');

const progressOf = (/** @type {Rows} */ { total, succeeded, failed }) =>
  `${number(succeeded + failed)} of ${counted(total, 'row')}${failed ? `, ${number(failed)} failed` : ''}`;

/** @param {RunningMap} map */
function mapRow(map) {
  const bar = { max: map.total || 1, value: map.succeeded + map.failed, 'aria-label': `Rows of ${map.workflow}` };
  return h(
    'li.row',
    { key: map.id },
    h('div.name', {}, h('h4', {}, map.workflow), facts(namesOf(map.profiles), ['began ', time(map.began)])),
    h('div.state', {}, h('span.badge.info', {}, 'Running')),
    h(
      'div.detail.wide',
      {},
      h('progress', bar),
      facts(progressOf(map), h('span', { title: map.out }, map.out.split('/').pop())),
    ),
  );
}

/** @param {Schedule} schedule */
function scheduleState({ damaged, running, paused, lastOk }) {
  if (damaged) return h('span.badge.bad', {}, 'Damaged');
  if (running) return h('span.badge.info', {}, 'Running');
  if (paused) return h('span.badge', {}, 'Paused');
  return lastOk === false ? h('span.badge.bad', {}, 'Failing') : h('span.badge.good', {}, 'Active');
}

/** @param {Schedule} schedule */
function scheduleRow(schedule) {
  const { name, next, lastRun, lastOk, paused, running } = schedule;
  return h(
    'li.row',
    { key: name },
    h('div.name', {}, h('h4', {}, name), facts(schedule.job, schedule.profile)),
    h('div.state', {}, scheduleState(schedule)),
    h(
      'div.detail',
      {},
      next && h('p', {}, 'Next run ', time(next)),
      facts(schedule.when, lastRun && [lastOk ? 'succeeded ' : 'failed ', time(lastRun)]),
    ),
    !schedule.damaged &&
      h(
        'div.actions',
        {},
        button(paused ? 'Resume' : 'Pause', name, actions.togglePause(schedule), { look: 'quiet' }),
        button('Run now', name, actions.runNow(schedule), { disabled: running }),
      ),
  );
}

/** @param {Run} run */
function runRow({ kind, name, stamp, ts, ok, durationMs, error, rows, profile, profiles }) {
  return h(
    'li.row',
    { key: `${kind} ${name} ${stamp}` },
    h('div.name', {}, h('h4', {}, name), facts(rows ? 'map' : kind, profile ?? namesOf(profiles ?? []))),
    h('div.state', {}, ok ? status('good', 'Succeeded') : status('bad', 'Failed')),
    h(
      'div.detail',
      {},
      (rows || error) && h('p.clipped', { title: error }, rows ? progressOf(rows) : error),
      facts(time(ts), !!durationMs && duration(durationMs)),
    ),
    h('div.actions', {}, kind === 'workflow' && reportLink(name, stamp)),
  );
}

/** @type {(title: string, items: unknown[]) => import('./types.js').Child} */
const subheading = (title, items) => items.length > 0 && h('h3.subheading', { key: title }, title);

/** @param {Overview} overview */
export const jobsSection = ({ maps, schedules, runs }) =>
  section(
    'jobs',
    'Jobs',
    null,
    subheading('Maps under way', maps),
    shortList('ul.panel', 'maps', maps, 8, mapRow),
    subheading('Schedules', schedules),
    shortList('ul.panel', 'schedules', schedules, 10, scheduleRow),
    !schedules.length && emptyNote('No schedules yet. `cloakctl schedule add` runs a workflow on a timetable.'),
    subheading('Past runs', runs),
    shortList('ul.panel', 'recent runs', runs, 5, runRow),
  );
