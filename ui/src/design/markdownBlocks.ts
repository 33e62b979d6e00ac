/**
 * Cuts Markdown where a blank line is followed by a new top-level block, outside code fences, so that a growing text
 * needs only its last piece parsed again. Lists are never cut, since that would restart their numbering.
 */
export function markdownBlocks(text: string): string[] {
  const blocks: string[] = []
  let start = 0
  let offset = 0
  let fence = ''
  let afterBlank = false
  for (const line of text.split('\n')) {
    if (!fence && afterBlank && /^(?!\s|[-*+](\s|$)|\d+([.)]|$))./.test(line)) {
      blocks.push(text.slice(start, offset))
      start = offset
    }
    const marker = /^\s*(`{3,}|~{3,})(.*)/.exec(line)
    if (marker?.[1] && !fence) fence = marker[1]
    else if (marker?.[1]?.startsWith(fence) && !marker[2]?.trim()) fence = ''
    afterBlank = line.trim() === ''
    offset += line.length + 1
  }
  return [...blocks, text.slice(start)]
}
