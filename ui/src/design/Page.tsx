import { ArrowLeft, type LucideIcon } from 'lucide-react'
import { type ReactNode, useId } from 'react'
import { words } from '@/i18n'
import { IconButton } from './Button'
import { ControlContext } from './Field'

interface HeadingProps {
  title?: ReactNode
  description?: ReactNode
  actions?: ReactNode
  children?: ReactNode
}

/** A settings page or a top-level screen: a scrolling column under a heading. */
export function Page({
  title,
  description,
  actions,
  onBack,
  wide,
  children,
}: HeadingProps & { title: ReactNode; onBack?: () => void; wide?: boolean }): ReactNode {
  return (
    <div className="grow scroll">
      <div className="page stack" data-wide={wide}>
        <div className="stack tight">
          <div className="row wrap">
            {onBack && <IconButton icon={ArrowLeft} label={words.back} onClick={onBack} />}
            <h1 className="grow truncate">{title}</h1>
            {actions}
          </div>
          {description && <p className="muted">{description}</p>}
        </div>
        {children}
      </div>
    </div>
  )
}

export function Section({ title, description, actions, children }: HeadingProps): ReactNode {
  return (
    <section className="section stack">
      {title && (
        <div className="row">
          <div className="grow">
            <h2>{title}</h2>
            {description && <p className="small muted">{description}</p>}
          </div>
          {actions}
        </div>
      )}
      {children}
    </section>
  )
}

/** A card of `ListRow`s or `SettingRow`s with a rule between them. */
export function List({ children }: { children: ReactNode }): ReactNode {
  return <div className="card list">{children}</div>
}

/** `children` are the controls on the right. */
export function ListRow({
  icon: Icon,
  title,
  description,
  children,
}: Omit<HeadingProps, 'actions'> & { icon?: LucideIcon }): ReactNode {
  return (
    <div className="list-row">
      {Icon && <Icon aria-hidden />}
      <div className="grow">
        <div className="row strong">{title}</div>
        {description && <div className="small muted">{description}</div>}
      </div>
      {children}
    </div>
  )
}

/** A label on the left for the one control on the right. */
export function SettingRow({
  label,
  description,
  children,
}: {
  label: string
  description?: ReactNode
  children: ReactNode
}): ReactNode {
  const id = useId()
  return (
    <ListRow title={<label htmlFor={id}>{label}</label>} description={description}>
      <ControlContext value={{ id }}>{children}</ControlContext>
    </ListRow>
  )
}
