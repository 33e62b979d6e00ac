import { Check, Copy, Loader, type LucideIcon } from 'lucide-react'
import { Tooltip as Primitive } from 'radix-ui'
import { type ComponentProps, type ReactElement, type ReactNode, useEffect, useState } from 'react'
import { words } from '@/i18n'
import { Shortcut } from './Badge'
import { classes } from './classes'
import { reportError } from './toasts'

export interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'default' | 'primary' | 'ghost' | 'danger'
  size?: 'normal' | 'small'
  icon?: LucideIcon
  /** Shows a spinner and takes no clicks. */
  busy?: boolean
}

export function Spinner(): ReactNode {
  return <Loader className="spinner" aria-hidden />
}

export function Button({ variant, size, icon: Icon, busy, disabled, className, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={classes('button', className)}
      data-variant={variant}
      data-size={size}
      disabled={disabled || busy}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon aria-hidden />}
      {children}
    </button>
  )
}

export function Tooltip({ text, shortcut, children }: { text: ReactNode; shortcut?: string; children: ReactElement }): ReactNode {
  return (
    <Primitive.Root>
      {/* Focus handed over by a dialog or menu must not raise a tip, which would then swallow Escape. */}
      <Primitive.Trigger asChild onFocus={event => event.preventDefault()}>
        {children}
      </Primitive.Trigger>
      <Primitive.Portal>
        <Primitive.Content className="floating tooltip" sideOffset={6} collisionPadding={8}>
          {text}
          {shortcut && <Shortcut keys={shortcut} />}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  )
}

export function IconButton({
  label,
  shortcut,
  className,
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string; shortcut?: string }): ReactNode {
  return (
    <Tooltip text={label} shortcut={shortcut}>
      <Button variant="ghost" aria-label={label} className={classes('icon-button', className)} {...rest} />
    </Tooltip>
  )
}

export function CopyButton({ text, label }: { text: string | (() => string); label?: string }): ReactNode {
  const [copied, setCopied] = useState(false)
  useEffect(() => {
    if (!copied) return
    const timer = setTimeout(() => setCopied(false), 1500)
    return () => clearTimeout(timer)
  }, [copied])
  const copy = (): void => {
    navigator.clipboard.writeText(typeof text === 'string' ? text : text()).then(() => setCopied(true), reportError)
  }
  return (
    <IconButton size="small" icon={copied ? Check : Copy} label={copied ? words.copied : (label ?? words.copy)} onClick={copy} />
  )
}
