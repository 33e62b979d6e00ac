import { expect, test } from 'vitest'
import { catalogs } from '@/i18n/catalog'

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
