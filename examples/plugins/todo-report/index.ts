import type { Context } from 'weft'

export const capabilities = ['tool:grep']

interface Found {
  matches: { path: string; line: number; text: string }[]
  total: number
}

export function apply(ctx: Context): void {
  ctx.tools.register({
    name: 'todo_report',
    description: 'Lists the TODO and FIXME comments in the workspace, or under a path.',
    parameters: { type: 'object', properties: { path: { type: 'string' } } },
    readOnly: true,
    async execute({ path }: { path?: string }, call) {
      const { matches, total } = await call.tools.grep<Found>({ pattern: '\\b(TODO|FIXME)\\b', path })
      return { total, items: matches.map(match => ({ place: `${match.path}:${match.line}`, text: match.text.trim() })) }
    },
    card: ({ total, items }) => [
      { kind: 'markdown', text: `**${total}** open` },
      { kind: 'table', columns: ['Place', 'Comment'], rows: items.map(item => [item.place, item.text]) },
      {
        kind: 'buttons',
        buttons: items.slice(0, 3).map(item => ({ label: `Resolve ${item.place}`, action: 'resolve', value: item.place })),
      },
    ],
  })
  ctx.ui.action('resolve', (place: string) => ({ prompt: `Resolve the comment at ${place}.` }))
}
