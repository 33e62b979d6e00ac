import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { makeAxis, moved, type Range } from '@/screens/trajectory/axis'
import { asCurl } from '@/screens/trajectory/curl'
import { layOut } from '@/screens/trajectory/lanes'

function seeded(seed: number) {
  return (below: number) => (seed = (seed * 48271) % 2147483647) % below
}

test('the axis keeps order and maps back, whatever waits are collapsed', () => {
  const random = seeded(7)
  for (let round = 0; round < 200; round++) {
    const waits = Array.from({ length: random(8) }, () => random(9000)).map((from): Range => [from, from + random(1000)])
    const axis = makeAxis([0, 10_000], waits)
    const [early, late] = [random(10_000), random(10_000)].sort((a, b) => a - b) as [number, number]
    expect(axis.at(early)).toBeLessThanOrEqual(axis.at(late))
    expect(axis.timeAt(axis.at(early))).toBeCloseTo(early)
    expect(axis.length).toBeLessThanOrEqual(10_000)
  }
})

test('an hour of waiting leaves the work most of the axis', () => {
  const axis = makeAxis([0, 3_602_000], [[1000, 3_601_000]])
  expect(axis.at(1000) / axis.length).toBeGreaterThan(0.45)
})

test('zooming holds the point under the pointer, and panning stops at the ends', () => {
  expect(moved([0, 1000], 1000, { scale: 0.5, about: 0.8 })).toEqual([400, 900])
  expect(moved([400, 900], 1000, { shift: 5 })).toEqual([500, 1000])
  expect(moved([400, 900], 1000, { scale: Infinity })).toEqual([0, 1000])
})

test('calls that overlap get tracks of their own', () => {
  const call = (seq: number, start: number, end: number) => ({
    seq,
    kind: 'tool' as const,
    turn: 1,
    step: 1,
    start,
    end,
    label: 'read',
    text: '',
  })
  const { bars } = layOut([call(1, 0, 10), call(2, 5, 20), call(3, 12, 30)], [], 30, true)
  expect(bars.map(bar => bar.track)).toEqual([0, 1, 0])
})

test('the curl command passes hostile text as text, and takes the key from the environment', () => {
  const body = JSON.stringify({ text: "it's `id` $(id)\nBODY\n" })
  const headers: [string, string][] = [
    ['authorization', 'Bearer $API_KEY'],
    ['x-note', "'$(id)'"],
  ]
  const script = `curl() { printf '%s\\n' "$@"; cat; }\n${asCurl({ url: "http://h/a'b", headers, body })}`
  const printed = execFileSync('sh', ['-c', script], { env: { API_KEY: 'k' }, encoding: 'utf8' })
  expect(printed.split('\n')).toEqual([
    "http://h/a'b",
    '-H',
    'authorization: Bearer k',
    '-H',
    "x-note: '$(id)'",
    '--data-binary',
    '@-',
    body,
    '',
  ])
})
