import { showDialog } from '@/design'
import Palette from './Palette'
import Shortcuts from './Shortcuts'

export function openPalette(): void {
  showDialog(close => <Palette close={close} />)
}

export function openShortcuts(): void {
  showDialog(close => <Shortcuts close={close} />)
}
