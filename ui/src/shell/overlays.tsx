import { lazy } from 'react'
import { showDialog } from '@/design'

const Palette = lazy(() => import('./Palette'))
const Shortcuts = lazy(() => import('./Shortcuts'))

export function openPalette(): void {
  showDialog(close => <Palette close={close} />)
}

export function openShortcuts(): void {
  showDialog(close => <Shortcuts close={close} />)
}
