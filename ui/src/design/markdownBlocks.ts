const FENCE = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})(.*)/

/**
 * Cuts Markdown between top-level blocks, so that a growing text needs only its last piece parsed again. A fence at the margin is
 * a piece of its own. Lists are never cut, since that would restart their numbering.
 */
export function markdownBlocks(text: string): string[] {
  const blocks: string[] = []
  let start = 0
  let offset = 0
  let fence = ''
  let isFenced = false
  let afterBlank = false
  for (const line of text.split('\n')) {
    const [, indent, marker, info] = FENCE.exec(line) ?? []
    const isBlank = line.trim() === ''
    if (!fence && !isBlank) {
      const begins = isFenced || indent === '' || (afterBlank && /^(?!\s|[-*+](\s|$)|\d+([.)]|$))./.test(line))
      if (begins && offset > start) {
        blocks.push(text.slice(start, offset))
        start = offset
      }
      isFenced = indent === ''
      fence = marker ?? ''
    } else if (marker?.startsWith(fence) && !info?.trim() && !(isFenced && /^( {4}|\t)/.test(line))) fence = ''
    afterBlank = isBlank
    offset += line.length + 1
  }
  return [...blocks, text.slice(start)]
}

/** The code of a piece that is one fence, closed or not. It needs no parser. */
export function fencedCode(block: string): { language: string; code: string } | undefined {
  const [opening = '', ...lines] = block.trimEnd().split('\n')
  const [, indent, marker, info = ''] = FENCE.exec(opening) ?? []
  if (indent !== '' || !marker) return undefined
  const [, , closing, rest] = FENCE.exec(lines.at(-1) ?? '') ?? []
  if (closing?.startsWith(marker) && !rest) lines.pop()
  return { language: info.trim().split(/[\s,]/)[0] ?? '', code: lines.join('\n') }
}

/**
 * Roughly in characters of prose. The parser's time grows with the square of a block's brackets and emphasis marks, and it fills
 * each short row of a table with cells.
 */
export function parsingCost(block: string): number {
  if (/^[ \t]*(?:(?:>|[-*+] |\d+\. )[ \t]?){40}/m.test(block)) return Infinity
  const marks = block.match(/[*_~[\]]/g)?.length ?? 0
  const columns = (block.match(/^[-:|> \t]+$/gm) ?? []).reduce((most, rule) => Math.max(most, rule.split('|').length - 1), 0)
  return block.length + marks ** 2 / 100 + 4 * columns * block.split(/[\r\n]+/).length
}
