import { expect, test } from 'vitest'
import { usePreferences } from '@/client/preferences'
import { catalogs } from '@/i18n/catalog'
import { HOST_SENTENCES, hostText } from '@/i18n/hostText'
import { eventNames } from '@/screens/trajectory/messages'

const files = import.meta.glob('../src/**/*essages.ts', { eager: true })

test('every message has a Chinese counterpart of the same kind', () => {
  expect(catalogs.length).toBeGreaterThanOrEqual(Object.keys(files).length)
  const kinds = (messages: object) =>
    Object.fromEntries(Object.entries(messages).map(([key, message]) => [key, message && typeof message]))
  for (const catalog of catalogs) expect(kinds(catalog['zh-CN'])).toEqual(kinds(catalog.en))
})

test('no sentence is left in English', () => {
  const untranslated = catalogs.flatMap(catalog =>
    Object.values(catalog['zh-CN']).filter(message => typeof message === 'string' && /^([A-Za-z,.’']+( |$)){4,}$/.test(message)),
  )
  expect(untranslated).toEqual([])
})

const rust = Object.values(
  import.meta.glob<string>('../../src-tauri/{src,crates/*/src}/**/*.rs', { eager: true, query: '?raw', import: 'default' }),
).join()

test('each sentence that is translated for the host is still worded so in its source', () => {
  const pieces = HOST_SENTENCES.flatMap(([english]) => english.split('{}'))
  expect(pieces.filter(piece => !rust.includes(piece))).toEqual([])
})

test.each([
  ['Plan mode is off.', '计划模式已关闭。'],
  ['change $2.yml of the preset mine', '修改预设 mine 的 $2.yml'],
  ['There is no file at /a. b.', '找不到文件 /a. b。'],
  ['Plan mode is off. Or is it?', 'Plan mode is off. Or is it?'],
])('in Chinese, the host’s %j reads %j', (english, chinese) => {
  usePreferences.setState({ language: 'zh-CN' })
  expect(hostText(english)).toBe(chinese)
})

test('the ledger has words for every event that has no row of its own', () => {
  const ownRows = /^(turn|user|assistant|tool|surface|request|compaction|title|ask)\/|^session\/(start|notice|queue)$/
  const types = rust.match(/(?<=^ {4}")[a-z]+\/[a-z-]+(?=": \w+::)/gm) ?? []
  expect(types).toContain('todo/write')
  expect(types.filter(type => !ownRows.test(type) && !eventNames[type])).toEqual([])
})
