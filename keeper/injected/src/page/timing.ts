// How the page loaded, from the browser's own performance entries. Times are milliseconds since navigation began.

import { nextFrame } from '../base/scheduling';
import { countEach } from '../base/strings';

// The fields of the entry types that are read here.
interface VitalEntry extends PerformanceEntry {
  hadRecentInput?: boolean;
  interactionId?: number;
  value?: number;
}

function bufferedEntries(type: string): VitalEntry[] | null {
  if (!PerformanceObserver.supportedEntryTypes?.includes(type)) return null;
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries;
}

// The worst burst of shifts: those under a second apart, for at most five seconds.
function layoutShift(shifts: VitalEntry[]): number {
  let [worst, sum, first, last] = [0, 0, -Infinity, -Infinity];
  for (const shift of shifts.filter((entry) => !entry.hadRecentInput)) {
    if (shift.startTime - last > 1000 || shift.startTime - first > 5000) [sum, first] = [0, shift.startTime];
    last = shift.startTime;
    worst = Math.max(worst, (sum += shift.value!));
  }
  return Math.round(worst * 10000) / 10000;
}

export async function timings() {
  await nextFrame();
  await nextFrame();
  const ms = (value: number | undefined) => (value ? Math.round(value * 10) / 10 : null);
  const [page = {}]: Partial<PerformanceNavigationTiming>[] = performance.getEntriesByType('navigation');
  const resources = performance.getEntriesByType('resource') as PerformanceResourceTiming[];
  const shifts = bufferedEntries('layout-shift');
  const inputs = [...(bufferedEntries('first-input') ?? []), ...(bufferedEntries('event') ?? [])].filter(
    (entry) => entry.interactionId,
  );
  return {
    navigation: {
      type: page.type ?? null,
      responseStartMs: ms(page.responseStart),
      responseEndMs: ms(page.responseEnd),
      domInteractiveMs: ms(page.domInteractive),
      domContentLoadedMs: ms(page.domContentLoadedEventEnd),
      loadMs: ms(page.loadEventEnd),
      transferBytes: page.transferSize ?? null,
    },
    vitals: {
      ttfbMs: ms(page.responseStart),
      fcpMs: ms(performance.getEntriesByName('first-contentful-paint')[0]?.startTime),
      lcpMs: ms(bufferedEntries('largest-contentful-paint')?.at(-1)?.startTime),
      cls: shifts && layoutShift(shifts),
      inpMs: ms(Math.max(0, ...inputs.map((entry) => entry.duration))),
    },
    resources: {
      count: resources.length,
      transferBytes: resources.reduce((sum, entry) => sum + entry.transferSize, 0),
      byType: Object.fromEntries(countEach(resources.map((entry) => entry.initiatorType))),
    },
    elements: document.getElementsByTagName('*').length,
  };
}
