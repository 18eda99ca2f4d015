// A browser's timer moves in ticks of 5 µs or more, and may move at random points within them. The mean of all readings
// over a few ticks is several times finer than one reading.

const TICKS_PER_READING = 3;
const TICKS_TO_COUNT = 21;
const EMPTY_READINGS = 7;

function median(values) {
  return values.sort((a, b) => a - b)[values.length >> 1];
}

// The length of a tick, and how often the timer can be read in one.
export function watchTicks() {
  const [steps, reads] = [[], []];
  for (let last = performance.now(), count = 1; steps.length < TICKS_TO_COUNT; count++) {
    const now = performance.now();
    if (now === last) continue;
    steps.push(now - last);
    reads.push(count);
    [last, count] = [now, 0];
  }
  return { tickNs: median(steps) * 1e6, readsPerTick: median(reads) };
}

function meanOfReads(reads) {
  const first = performance.now();
  let sum = 0;
  for (let read = 1; read < reads; read++) sum += performance.now() - first;
  return first + sum / reads;
}

// `now` is in milliseconds, and `lag` is how far apart two of its readings are when nothing comes between.
export const PLAIN_CLOCK = { now: () => performance.now(), lag: 0 };

// It depends on the machine's pace, so it serves for a short while only.
export function fineClock() {
  const reads = TICKS_PER_READING * watchTicks().readsPerTick;
  const now = () => meanOfReads(reads);
  const readings = Array.from({ length: EMPTY_READINGS + 1 }, now);
  return { now, lag: median(readings.slice(1).map((reading, index) => reading - readings[index])) };
}
