import type { RebuiltRequest } from '@/protocol'

function quoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}

/** A shell command that sends the same request. Keys stay references to variables, and all else stays text. */
export function asCurl({ url, headers, body }: Pick<RebuiltRequest, 'url' | 'headers' | 'body'>): string {
  const header = ([name, value]: [string, string]): string => {
    const [, text = '', variable] = /^(.*?)(\$[A-Za-z_]\w*)?$/s.exec(value) ?? []
    return `  -H ${quoted(`${name}: ${text}`)}${variable ? `"${variable}"` : ''}`
  }
  // Through stdin, because a long session's body is longer than an argument may be. JSON has no bare line to end it early.
  return `${[`curl ${quoted(url)}`, ...headers.map(header), '  --data-binary @-'].join(' \\\n')} <<'BODY'\n${body}\nBODY\n`
}
