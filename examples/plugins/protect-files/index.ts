import type { Context } from 'weft'

export const capabilities = ['guard']

const CHANGING_TOOLS = ['write', 'edit', 'str_replace_editor']
const USUAL = ['\\.env(\\..+)?', '.+\\.lock', 'package-lock\\.json', 'pnpm-lock\\.yaml']

/** `names` are regular expressions for whole file names. This looks only at the file tools, not at commands. */
export function apply(ctx: Context, { names = USUAL }: { names?: string[] }): void {
  const isProtected = new RegExp(`(^|[\\\\/])(${names.join('|')})$`, 'i')
  ctx.tools.guard(({ tool, args }) => {
    const path = String(args.file_path ?? args.path)
    if (CHANGING_TOOLS.includes(tool) && args.command !== 'view' && isProtected.test(path)) {
      return `${path} is protected. Have the program that owns it change it, or ask the user to.`
    }
    return undefined
  })
}
