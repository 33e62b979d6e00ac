import { CircleAlert, CircleCheck, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { words } from '@/i18n'
import { Button, IconButton } from './Button'
import { dismissToast, useToasts } from './toasts'

export function Toaster(): ReactNode {
  const toasts = useToasts(state => state.toasts)
  return (
    <div className="toasts stack" aria-live="polite">
      {toasts.map(toast => (
        <div key={toast.message} className="floating toast row" role={toast.tone === 'danger' ? 'alert' : 'status'}>
          {toast.tone === 'danger' && <CircleAlert className="tone-danger" aria-hidden />}
          {toast.tone === 'success' && <CircleCheck className="tone-success" aria-hidden />}
          <p className="grow prewrap">{toast.message}</p>
          {toast.action && (
            <Button
              size="small"
              onClick={() => {
                dismissToast(toast)
                toast.action?.run()
              }}
            >
              {toast.action.label}
            </Button>
          )}
          <IconButton size="small" icon={X} label={words.close} onClick={() => dismissToast(toast)} />
        </div>
      ))}
    </div>
  )
}
