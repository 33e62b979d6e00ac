import type { Slots } from '@/slots'
import { BashFace } from './BashFace'
import { ChildCard, CodeCard, DiffCard, ExitCard } from './cards'
import { ChangeFace, EditorFace, ImageFace, ReadFace } from './fileFaces'
import { GlobFace, GrepFace } from './searchFaces'

export default {
  toolFaces: {
    bash: BashFace,
    pwsh: BashFace,
    read: ReadFace,
    write: ChangeFace,
    edit: ChangeFace,
    str_replace_editor: EditorFace,
    glob: GlobFace,
    grep: GrepFace,
    read_image: ImageFace,
  },
  cardFaces: { diff: DiffCard, code: CodeCard, exit: ExitCard, child: ChildCard },
} satisfies Slots
