import { ChevronRight, type LucideIcon } from 'lucide-react'
import { createContext, type ReactNode, use, useState } from 'react'
import { Spinner } from './Button'

/** Lets a virtual list keep which of its disclosures are open while their rows are unmounted. */
export const DisclosureMemory = createContext<Map<string, boolean> | null>(null)

export interface DisclosureProps {
  icon?: LucideIcon
  /** A spinner takes the icon's place. */
  busy?: boolean
  title: ReactNode
  /** Muted, after the title, cut to one line. */
  summary?: ReactNode
  /** Badges or figures at the end of the line. */
  detail?: ReactNode
  /** Buttons after the line. */
  actions?: ReactNode
  /** Followed until the user opens or closes it. */
  defaultOpen?: boolean
  /** Its key in the `DisclosureMemory`. */
  id?: string
  /** Rendered only while open. */
  children?: ReactNode
}

/** One line that opens. */
export function Disclosure({
  icon: Icon,
  busy,
  title,
  summary,
  detail,
  actions,
  defaultOpen = false,
  id,
  children,
}: DisclosureProps): ReactNode {
  const memory = use(DisclosureMemory)
  const [chosen, setChosen] = useState(id === undefined ? undefined : memory?.get(id))
  const open = chosen ?? defaultOpen
  const toggle = (): void => {
    if (id !== undefined) memory?.set(id, !open)
    setChosen(!open)
  }
  const Line = children ? 'button' : 'div'
  return (
    <div className="disclosure">
      <div className="disclosure-head">
        <Line className="disclosure-toggle" {...(children ? { type: 'button', 'aria-expanded': open, onClick: toggle } : {})}>
          {busy ? <Spinner /> : Icon && <Icon aria-hidden />}
          <span className="disclosure-title truncate">{title}</span> {summary && <span className="truncate">{summary}</span>}
          {children ? <ChevronRight className="chevron" aria-hidden /> : null}
          <span className="grow" />
          {detail && <span className="disclosure-detail row small numeric">{detail}</span>}
        </Line>
        {actions}
      </div>
      {open && children ? <div className="disclosure-body stack">{children}</div> : null}
    </div>
  )
}
