import { language } from './catalog'

const formats = new Map<string, Intl.NumberFormat>()

// Building a formatter costs far more than using one, and lists format every row.
function format(value: number, options: Intl.NumberFormatOptions, locale: string = language()): string {
  const key = locale + JSON.stringify(options)
  let formatter = formats.get(key)
  if (!formatter) formats.set(key, (formatter = new Intl.NumberFormat(locale, options)))
  return formatter.format(value)
}

function inUnit(value: number, unit: string, maximumFractionDigits = 0): string {
  return format(value, { style: 'unit', unit, unitDisplay: 'narrow', maximumFractionDigits })
}

/** `count` is in the small unit, of which sixty make the large one. */
function inTwoUnits(count: number, large: string, small: string): string {
  const whole = inUnit(Math.floor(count / 60), large)
  return count % 60 === 0 ? whole : `${whole} ${inUnit(count % 60, small)}`
}

export function formatNumber(value: number): string {
  return format(value, {})
}

/** 128K, 1.2M: token counts are written this way in both languages. */
export function formatCount(value: number): string {
  return format(value, { notation: 'compact', maximumFractionDigits: 1 }, 'en')
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3))
  return `${format(bytes / 1000 ** power, { maximumFractionDigits: 1 })} ${['B', 'kB', 'MB', 'GB'][power]}`
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return inUnit(milliseconds, 'millisecond')
  const seconds = Math.round(milliseconds / 1000)
  if (seconds < 60) return inUnit(milliseconds / 1000, 'second', seconds < 10 ? 1 : 0)
  const minutes = Math.floor(seconds / 60)
  if (minutes < 60) return inTwoUnits(seconds, 'minute', 'second')
  return inTwoUnits(minutes, 'hour', 'minute')
}

/** How long ago a time in Unix milliseconds was: 5m, 3h, 12d. */
export function formatAge(time: number, now: number = Date.now()): string {
  const minutes = Math.floor((now - time) / 60_000)
  if (minutes < 1) return language() === 'en' ? 'now' : '刚刚'
  if (minutes < 60) return inUnit(minutes, 'minute')
  if (minutes < 24 * 60) return inUnit(Math.floor(minutes / 60), 'hour')
  return inUnit(Math.floor(minutes / (24 * 60)), 'day')
}

export function formatDateTime(time: number): string {
  return new Date(time).toLocaleString(language(), { dateStyle: 'medium', timeStyle: 'short' })
}

/** The last part of a path, on any platform. */
export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(part => part !== '') ?? path
}

/** A folder's name, with as many parents as it takes to tell it from the others. */
export function distinctName(path: string, others: readonly string[]): string {
  const partsOf = (whole: string): string[] => whole.split(/[\\/]/).filter(part => part !== '')
  const parts = partsOf(path)
  const rivals = others.filter(other => other !== path).map(partsOf)
  for (let depth = 1; depth <= parts.length; depth++) {
    const name = parts.slice(-depth).join('/')
    if (rivals.every(rival => rival.slice(-depth).join('/') !== name)) return name
  }
  return path
}

/** Providers price in US dollars, and one request often costs less than a cent. */
export function formatCost(dollars: number): string {
  return format(dollars, { style: 'currency', currency: 'USD', maximumFractionDigits: dollars < 1 ? 4 : 2 }, 'en')
}
