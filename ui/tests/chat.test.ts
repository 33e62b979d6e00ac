import { beforeEach, describe, expect, test, vi } from 'vitest'
import { RowBuilder, rowOf } from '@/screens/chat/rows'
import { Transcript } from '@/screens/chat/transcript'

const host = vi.hoisted(() => ({ log: [], reads: [], push: null }))

vi.mock('@tauri-apps/api/core', () => ({
  Channel: class {
    constructor(deliver) {
      host.push = push => deliver([push])
    }
  },
  invoke: async (command, { args }) => {
    if (command !== 'dispatch') return
    const { query } = JSON.parse(args)
    host.reads.push(query)
    const { after = 0, before = Infinity, types, tail, limit = Infinity } = query
    const found = host.log.filter(({ seq, type }) => seq > after && seq < before && (!types || types.includes(type)))
    return tail ? found.slice(-limit) : found.slice(0, limit)
  },
}))

const numbered = events => events.map(([type, data], index) => ({ seq: index + 1, time: index, type, data }))
const user = text => ['user/message', { content: [{ text }] }]
const reply = (text, ...ids) => [
  'assistant/message',
  { text, model: 'p/m', calls: ids.map(id => ({ id, name: 'read', arguments: '' })) },
]
const start = (id, parent) => ['tool/call', { id, name: 'read', parent }]
const result = (id, text) => ['tool/result', { id, name: 'read', content: [{ text }] }]
const turn = number => [
  ['turn/start', { turn: number }],
  user(`ask ${number}`),
  reply('', 'a'),
  start('a'),
  result('a', `got ${number}`),
  ['turn/end', { reason: 'completed' }],
]

const sketchCall = call =>
  [call.status, call.text, ...call.children.map(child => `(${sketchCall(child)})`)].filter(Boolean).join(' ')
const sketch = rows => rows.map(row => (row.kind === 'call' ? sketchCall(row.call) : row.kind))

function build(events) {
  const builder = new RowBuilder(() => false)
  numbered(events).forEach(event => builder.add(event))
  return builder
}

describe('rows', () => {
  const retry = ['request/retry', {}]
  test.each([
    [
      'results find their calls in any order',
      [reply('', 'a', 'b'), start('a'), start('b'), result('b', 'B')],
      ['running', 'done B'],
    ],
    [
      'an id that a provider uses again names the newer call',
      [reply('', 'a'), result('a', '1'), reply('', 'a'), result('a', '2')],
      ['done 1', 'done 2'],
    ],
    [
      'inner calls nest',
      [reply('', 'a'), start('a'), start('b', 'a'), start('c', 'b'), result('c', 'C')],
      ['running (running (done C))'],
    ],
    ['a call that asks is waiting', [reply('', 'a'), start('a'), ['ask/opened', { id: 'q', call: 'a' }]], ['waiting']],
    ['nothing runs after its turn', [reply('', 'a'), start('a'), ['turn/end', { reason: 'interrupted' }]], ['failed', 'end']],
    ['a run of retries is one row', [user('hi'), retry, retry, reply('ok')], ['user', 'retry', 'reply']],
    ['an unknown event is skipped', [['later/release', {}], reply('ok')], ['reply']],
  ])('%s', (_name, events, expected) => expect(sketch(build(events).rows)).toEqual(expected))

  test('an event leaves the rows that it does not concern as they were', () => {
    const builder = build([user('hi'), reply('text', 'a', 'b')])
    const before = [...builder.rows]
    builder.add(numbered([result('a', 'A')])[0])
    expect(builder.rows.map((row, index) => row === before[index])).toEqual([true, true, false, true])
  })

  test('a result is revealed at the row of its call', () => {
    const events = [user('hi'), reply('text', 'a', 'b'), start('a'), start('b'), result('a', 'A')]
    expect([2, 4, 5].map(seq => rowOf(build(events).rows, numbered(events), seq))).toEqual([1, 3, 2])
  })
})

describe('a transcript', () => {
  let transcript
  const rows = () => transcript.store.getState().rows
  const grow = () => {
    const known = host.log.length
    host.log = numbered([...host.log.map(({ type, data }) => [type, data]), ...turn(0)])
    return { kind: 'events', session: 's', events: host.log.slice(known) }
  }

  beforeEach(async () => {
    host.log = numbered(Array.from({ length: 500 }, (_, index) => turn(index + 1)).flat())
    transcript = new Transcript('s')
    const stop = transcript.follow()
    await vi.waitUntil(() => transcript.store.getState().loaded, 30_000)
    host.reads = []
    return stop
  })

  test('opens with its last page, and knows the turn that the page cuts', () => {
    expect(rows().length).toBeLessThan(120)
    expect(rows()[0]).toMatchObject({ kind: 'end', start: { data: { turn: 467 } }, totals: { whole: false } })
  })

  test('pages back to the rows of the whole log, adding only at the start', async () => {
    const keys = rows().map(row => row.key)
    await transcript.loadEarlier()
    expect(
      rows()
        .slice(-keys.length)
        .map(row => row.key),
    ).toEqual(keys)
    await transcript.loadBackTo(0)
    expect(rows()).toEqual(build(host.log.map(({ type, data }) => [type, data])).rows)
  })

  test('takes pushed events once each, without asking the host', () => {
    const before = rows().length
    const push = grow()
    host.push(push)
    host.push(push)
    expect([rows().length - before, host.reads]).toEqual([3, []])
  })

  test('reads what a gap in the pushes left out', async () => {
    const before = rows().length
    grow()
    host.push(grow())
    await vi.waitUntil(() => rows().length === before + 6, 30_000)
    expect(host.reads).toEqual([{ after: 3000 }])
  })

  test('starts afresh after a rewind', async () => {
    host.log = host.log.slice(0, 6)
    host.push({ kind: 'stale', topic: 'transcript', session: 's' })
    await vi.waitFor(() => expect(sketch(rows())).toEqual(['user', 'done got 1', 'end']), 30_000)
  })
})
