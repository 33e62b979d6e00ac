import type { KeySource, Provider, ProviderDraft, Template } from '@/protocol'

export const BLANK: Provider = { api: 'openai-completions', baseURL: '', models: [] }

/** Of a URL as typed, with or without its scheme; empty until it is one. */
export function hostOf(url: string): string {
  const text = url.trim()
  return URL.canParse(text) && text.includes('://') ? new URL(text).origin : ''
}

export function nameOf({ id, provider }: { id: string; provider: Provider }): string {
  return provider.displayName || id
}

export function hasKey(source: KeySource): boolean {
  return source.kind !== 'none' && source.kind !== 'unsetVariable'
}

/** An id from a name, which no other provider has. */
export function freshId(name: string, taken: readonly string[]): string {
  const stem =
    name
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join('-')
      .slice(0, 40) || 'provider'
  let id = stem
  for (let number = 2; taken.includes(id); number++) id = `${stem}-${number}`
  return id
}

export function draftFrom(template: Template | null, taken: readonly string[]): ProviderDraft {
  return { id: freshId(template?.id ?? '', taken), provider: template?.provider ?? BLANK, key: { kind: 'forget' } }
}
