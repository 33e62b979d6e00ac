/** Turns a plugin's config schema into form fields, each of which is edited as text. Empty text means the default. */

interface Schema {
  type?: string | string[]
  description?: string
  default?: unknown
  const?: unknown
  enum?: unknown[]
  anyOf?: Schema[]
  oneOf?: Schema[]
  items?: Schema
  properties?: Record<string, Schema>
  $ref?: string
  $defs?: Record<string, Schema>
}

type FieldKind = 'boolean' | 'number' | 'text' | 'choice' | 'lines' | 'json' | 'expression'

export interface ConfigField {
  key: string
  kind: FieldKind
  choices: string[]
  hint?: string
  /** The default and the present value, as text. */
  fallback: string
  initial: string
}

/** The alternatives that a schema allows, null aside. */
function alternatives(schema: Schema, root: Schema, depth = 0): Schema[] {
  const target = schema.$ref && root.$defs?.[schema.$ref.replace('#/$defs/', '')]
  const nested = target ? [target] : (schema.anyOf ?? schema.oneOf)
  if (nested && depth < 8) return nested.flatMap(inner => alternatives(inner, root, depth + 1))
  return [schema.type].flat().flatMap(type => (type === 'null' ? [] : [{ ...schema, type }]))
}

function kindOf(options: Schema[], value: unknown): FieldKind {
  const all = (...types: string[]): boolean => options.length > 0 && options.every(({ type }) => types.includes(String(type)))
  if (JSON.stringify(value ?? null).includes('"!!js":')) return 'expression'
  if (all('boolean')) return 'boolean'
  if (all('integer', 'number')) return 'number'
  if (all('string')) return options.every(option => option.enum ?? option.const) ? 'choice' : 'text'
  return all('array') && options[0]?.items?.type === 'string' ? 'lines' : 'json'
}

function toText(kind: FieldKind, value: unknown): string {
  if (value === undefined || value === null) return ''
  if (kind === 'lines' && Array.isArray(value)) return value.join('\n')
  return typeof value === 'string' && kind !== 'json' ? value : JSON.stringify(value, null, 2)
}

export function fieldsOf(schema: unknown, config: unknown): ConfigField[] {
  const root = (schema ?? {}) as Schema
  return Object.entries(root.properties ?? {}).map(([key, property]) => {
    const options = alternatives(property, root)
    const value = (config as Record<string, unknown> | null)?.[key]
    const kind = kindOf(options, value)
    const choices = options.flatMap(option => option.enum ?? [option.const]).filter(choice => typeof choice === 'string')
    const fallback = toText(kind, property.default)
    // A long default, such as a prompt, is more often amended than replaced.
    const initial = toText(kind, value) || (kind === 'text' && fallback.length > 80 ? fallback : '')
    return { key, kind, choices, hint: property.description, fallback, initial }
  })
}

/** Null for the default; undefined if the text is not such a value. */
export function valueOf(kind: FieldKind, text: string): unknown {
  if (!text.trim()) return null
  if (kind === 'text' || kind === 'choice') return text
  if (kind === 'lines') return text.split('\n').flatMap(line => line.trim() || [])
  if (kind === 'number') return Number.isFinite(Number(text)) ? Number(text) : undefined
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
