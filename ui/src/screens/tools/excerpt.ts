interface Excerpt {
  firstLine: number
  lines: number
  /** Without the numbers. Absent when the log keeps only the start and the end, as it does of what a program read. */
  code?: string
}

/** What a result of numbered lines holds. */
export function excerptOf(text: string): Excerpt | undefined {
  const numbered = [...text.matchAll(/(?:^|\n) *(\d+)(?:\t|: ?)([^\n]*)/g)]
  if (!numbered[0]) return undefined
  const firstLine = Number(numbered[0][1])
  const lines = Math.max(numbered.length, Number(numbered.at(-1)?.[1]) - firstLine + 1)
  return { firstLine, lines, code: lines === numbered.length ? numbered.map(line => line[2]).join('\n') : undefined }
}
