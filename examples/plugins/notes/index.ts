import type { Context } from 'weft'
import { blocksOf } from './panel.ts'

export const capabilities = ['storage']

export async function apply(ctx: Context): Promise<void> {
  const read = async (): Promise<string[]> => ctx.storage.keys()
  const panel = ctx.ui.panel('Notes', blocksOf(await read()))

  // Each note is its own key, so two sessions that write at once lose nothing.
  async function add(text: string): Promise<string> {
    if (text.trim() === '') return 'There is nothing to note.'
    await ctx.storage.set(text.trim(), Date.now())
    panel.update(blocksOf(await read()))
    return 'Noted.'
  }

  ctx.tools.register({
    name: 'note_add',
    description: 'Keeps a short fact for later sessions.',
    parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    execute: ({ text }: { text: string }) => add(text),
  })
  ctx.tools.register({
    name: 'note_list',
    description: 'Gives the facts that earlier sessions kept.',
    returns: { type: 'array', items: { type: 'string' } },
    readOnly: true,
    execute: read,
  })
  ctx.commands.register({ name: 'note', description: 'Keep a note', hint: 'text', run: add })
  ctx.ui.action('forget', async (note: string) => {
    await ctx.storage.delete(note)
    panel.update(blocksOf(await read()))
  })
}
