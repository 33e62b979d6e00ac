import { X } from 'lucide-react'
import { Dialog as Primitive } from 'radix-ui'
import { type FormEvent, type ReactNode, useState } from 'react'
import { words } from '@/i18n'
import { Button } from './Button'
import { isComposing } from './keys'

interface DialogProps {
  title: string
  description?: ReactNode
  size?: 'small' | 'medium' | 'large'
  onClose: () => void
  /** Called by Enter in a field, or by a `type="submit"` button. */
  onSubmit?: () => void
  /** The buttons, the main one last. */
  footer?: ReactNode
  children?: ReactNode
}

/** Open for as long as it is rendered. */
export function Dialog({ title, description, size, onClose, onSubmit, footer, children }: DialogProps): ReactNode {
  const [opener] = useState(document.activeElement)
  const submit = (event: FormEvent): void => {
    event.preventDefault()
    event.stopPropagation()
    onSubmit?.()
  }
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        <Primitive.Overlay className="backdrop" />
        <div className="dialog-frame">
          <Primitive.Content
            className="floating dialog"
            data-size={size}
            {...(description ? {} : { 'aria-describedby': undefined })}
            // A stray click must not throw away a half-filled form.
            onInteractOutside={event => event.preventDefault()}
            onEscapeKeyDown={event => isComposing(event) && event.preventDefault()}
            onCloseAutoFocus={() => opener instanceof HTMLElement && document.activeElement === document.body && opener.focus()}
          >
            <form className="dialog-form" onSubmit={submit} noValidate>
              <div className="dialog-header stack tight">
                <Primitive.Title>{title}</Primitive.Title>
                {description && <Primitive.Description className="muted prewrap">{description}</Primitive.Description>}
              </div>
              <div className="dialog-body stack scroll">{children}</div>
              {footer && <div className="dialog-footer row end wrap">{footer}</div>}
            </form>
            <Button variant="ghost" size="small" className="icon-button" icon={X} aria-label={words.close} onClick={onClose} />
          </Primitive.Content>
        </div>
      </Primitive.Portal>
    </Primitive.Root>
  )
}
