import { FileDiff, Undo2 } from 'lucide-react'
import { lazy, type ReactNode } from 'react'
import { IconButton, showDialog } from '@/design'
import type { Slots, TurnProps } from '@/slots'
import { LastRewind } from './LastRewind'
import { t } from './messages'

const RewindDialog = lazy(() => import('./RewindDialog'))

export default {
  sidePanels: [
    {
      id: 'changes',
      order: 10,
      title: () => t.title,
      icon: FileDiff,
      shortcut: 'Mod+Shift+D',
      component: lazy(() => import('./Changes')),
    },
  ],
  turnActions: [
    {
      order: 60,
      component: (props: TurnProps): ReactNode =>
        !props.session.parent && (
          <IconButton
            size="small"
            icon={Undo2}
            label={t.rewindHere}
            onClick={() => showDialog(close => <RewindDialog {...props} close={close} />)}
          />
        ),
    },
  ],
  composerStrips: [{ order: 10, component: LastRewind }],
} satisfies Slots
