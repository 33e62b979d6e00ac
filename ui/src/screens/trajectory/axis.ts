/** From and to, in milliseconds. */
export type Range = readonly [number, number]

/** Maps the clock onto the timeline, on which waits may be shortened. Both directions only ever increase. */
export interface Axis {
  length: number
  at: (time: number) => number
  timeAt: (position: number) => number
}

/** The share of the working time that all collapsed waits take together, and that one may take. */
const ALL_WAITS = 0.15
const ONE_WAIT = 0.03

export function makeAxis([start, end]: Range, collapsed: readonly Range[]): Axis {
  const waits = merged(collapsed)
  const working = Math.max(1, end - start - waits.reduce((sum, [from, to]) => sum + to - from, 0))
  const longest = working * Math.min(ONE_WAIT, ALL_WAITS / waits.length)
  const [times, positions] = [[start], [0]]
  let saved = 0
  for (const [from, to] of waits) {
    times.push(from, to)
    positions.push(from - start - saved)
    saved += Math.max(0, to - from - longest)
    positions.push(to - start - saved)
  }
  const at = (time: number): number => interpolate(times, positions, time)
  return { length: Math.max(1, at(end)), at, timeAt: position => interpolate(positions, times, position) }
}

function merged(ranges: readonly Range[]): Range[] {
  const result: [number, number][] = []
  for (const [from, to] of ranges.filter(([from, to]) => to > from).sort((a, b) => a[0] - b[0])) {
    const last = result.at(-1)
    if (last && from <= last[1]) last[1] = Math.max(last[1], to)
    else result.push([from, to])
  }
  return result
}

/** Through the points, and one for one beyond them. */
function interpolate(xs: readonly number[], ys: readonly number[], x: number): number {
  let [low, high] = [0, xs.length]
  while (high - low > 1) {
    const middle = (low + high) >> 1
    if (xs[middle]! <= x) low = middle
    else high = middle
  }
  const slope = high < xs.length && x > xs[low]! ? (ys[high]! - ys[low]!) / (xs[high]! - xs[low]!) : 1
  return ys[low]! + (x - xs[low]!) * slope
}

/** Scales a view about a point in it and shifts it by a share of its width, staying within the axis. */
export function moved([from, to]: Range, length: number, { scale = 1, about = 0.5, shift = 0 }): Range {
  const width = Math.min(length, Math.max(Math.min(5, length), (to - from) * scale))
  const left = Math.min(length - width, Math.max(0, from + (to - from - width) * about + shift * width))
  return [left, left + width]
}
