import type { LucideIcon } from 'lucide-react'
import { DropdownMenu, Popover as PopoverPrimitive } from 'radix-ui'
import type { ReactElement, ReactNode } from 'react'
import { Shortcut } from './Badge'
import { classes } from './classes'

interface FloatingProps {
  /** A `Button` or `IconButton`. */
  trigger: ReactElement
  align?: 'start' | 'center' | 'end'
  side?: 'top' | 'bottom'
  open?: boolean
  onOpenChange?: (open: boolean) => void
  children: ReactNode
}

export function Menu({ trigger, align = 'end', side, children, ...state }: FloatingProps): ReactNode {
  return (
    <DropdownMenu.Root modal={false} {...state}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="floating menu" align={align} side={side} sideOffset={4} collisionPadding={8} loop>
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  )
}

interface MenuItemProps {
  icon?: LucideIcon
  shortcut?: string
  danger?: boolean
  disabled?: boolean
  /** The menu closes and its items unmount, so open a dialog from here with `showDialog`, `confirm` or `promptText`. */
  onSelect: () => void
  children: ReactNode
}

export function MenuItem({ icon: Icon, shortcut, danger, children, ...rest }: MenuItemProps): ReactNode {
  return (
    <DropdownMenu.Item className={classes('menu-item', danger && 'tone-danger')} {...rest}>
      {Icon && <Icon aria-hidden />}
      <span className="grow">{children}</span>
      {shortcut && <Shortcut keys={shortcut} />}
    </DropdownMenu.Item>
  )
}

export function MenuLabel({ children }: { children: ReactNode }): ReactNode {
  return <DropdownMenu.Label className="menu-label">{children}</DropdownMenu.Label>
}

export function MenuSeparator(): ReactNode {
  return <DropdownMenu.Separator className="menu-separator" />
}

export function Popover({
  trigger,
  label,
  align = 'end',
  side,
  children,
  ...state
}: FloatingProps & { label: string }): ReactNode {
  return (
    <PopoverPrimitive.Root {...state}>
      <PopoverPrimitive.Trigger asChild>{trigger}</PopoverPrimitive.Trigger>
      <PopoverPrimitive.Portal>
        <PopoverPrimitive.Content
          className="floating popover"
          aria-label={label}
          align={align}
          side={side}
          sideOffset={6}
          collisionPadding={8}
        >
          {children}
        </PopoverPrimitive.Content>
      </PopoverPrimitive.Portal>
    </PopoverPrimitive.Root>
  )
}
