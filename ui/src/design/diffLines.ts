import { structuredPatch } from 'diff'

type DiffLine = { sign: '+' | '-' | ' '; number: number; text: string } | { sign: 'gap'; skipped: number }

/** The lines of a unified diff of one file. Headers are skipped, and counts are not trusted, so a cut-off patch still shows. */
export function linesOfPatch(patch: string): DiffLine[] {
  const lines: DiffLine[] = []
  let before = 1
  let after = 1
  let inHunk = false
  for (const line of patch.split('\n')) {
    const header = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line)
    const sign = line[0]
    if (header) {
      if (inHunk) lines.push({ sign: 'gap', skipped: Number(header[1]) - before })
      before = Number(header[1])
      after = Number(header[2])
      inHunk = true
    } else if (inHunk && (sign === '+' || sign === '-' || sign === ' ')) {
      lines.push({ sign, number: sign === '-' ? before : after, text: line.slice(1).replace(/\r$/, '') })
      if (sign !== '+') before++
      if (sign !== '-') after++
    }
  }
  return lines
}

export function patchBetween(before: string, after: string): string {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, timeout: 300 })
  if (patch) return patch.hunks.map(hunk => `@@ -${hunk.oldStart} +${hunk.newStart} @@\n${hunk.lines.join('\n')}`).join('\n')
  // Too different to align in time: all of one gave way to all of the other.
  return `@@ -1 +1 @@\n${before.replace(/^/gm, '-')}\n${after.replace(/^/gm, '+')}`
}
