import { create } from 'zustand'
import { hostText } from '@/i18n'

interface Toast {
  message: string
  tone?: 'success' | 'danger'
  action?: { label: string; run: () => void }
}

export const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }))

export function dismissToast(gone: Toast): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter(shown => shown !== gone) }))
}

/** A passing note. An error stays until it is dismissed. */
export function toast(message: string, options: Omit<Toast, 'message'> = {}): void {
  const added = { message, ...options }
  useToasts.setState(({ toasts }) => ({ toasts: [...toasts.filter(shown => shown.message !== message).slice(-3), added] }))
  if (options.tone !== 'danger') setTimeout(() => dismissToast(added), options.action ? 10_000 : 4000)
}

export function errorMessage(error: unknown): string {
  return hostText(String(typeof error === 'object' && error !== null && 'message' in error ? error.message : error))
}

/** For a failure that has no place of its own on the screen: `promise.catch(reportError)`. */
export function reportError(error: unknown): void {
  toast(errorMessage(error), { tone: 'danger' })
}
