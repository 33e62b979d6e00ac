import { type Language, usePreferences } from '@/client/preferences'

type Message = string | ((...values: never[]) => string)
type Translation<English> = {
  readonly [Key in keyof English]: English[Key] extends (...values: infer Values) => string
    ? (...values: Values) => string
    : string
}

/** Every catalog that has been loaded, for the test that no translation is missing. */
export const catalogs: Record<Language, Record<string, unknown>>[] = []

export function language(): Language {
  const chosen = usePreferences.getState().language
  if (chosen !== 'system') return chosen
  return navigator.language.toLowerCase().startsWith('zh') ? 'zh-CN' : 'en'
}

/**
 * A screen's messages, read as `t.save` or `t.files(3)`. Read them while rendering and never at a module's top level:
 * the window is rendered afresh when the language changes.
 */
export function catalog<English extends Record<string, Message>>(
  english: English,
  chinese: NoInfer<Translation<English>>,
): Translation<English> {
  const messages: Record<Language, Record<string, unknown>> = { en: english, 'zh-CN': chinese }
  catalogs.push(messages)
  const getters = Object.keys(english).map(key => [key, { get: (): unknown => messages[language()][key], enumerable: true }])
  return Object.defineProperties({}, Object.fromEntries(getters)) as Translation<English>
}

/** English only: `plural(2, 'file')` is "2 files". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`
}
