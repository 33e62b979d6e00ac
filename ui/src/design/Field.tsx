import { Check, Search } from 'lucide-react'
import { Checkbox as CheckboxPrimitive, Switch as SwitchPrimitive } from 'radix-ui'
import { type ComponentProps, createContext, type ReactNode, use, useId } from 'react'
import { classes } from './classes'

/** Ties the control inside a `Field` or `SettingRow` to its label and hint. */
export const ControlContext = createContext<{ id?: string; 'aria-describedby'?: string; 'aria-invalid'?: boolean }>({})

/** A label above one control, and a hint or an error below it. */
export function Field({
  label,
  hint,
  error,
  className,
  children,
}: {
  label: ReactNode
  hint?: ReactNode
  error?: ReactNode
  className?: string
  children: ReactNode
}): ReactNode {
  const id = useId()
  const note = error || hint
  return (
    <div className={classes('field', className)}>
      <label htmlFor={id}>{label}</label>
      <ControlContext
        value={{ id, 'aria-describedby': note ? `${id}-note` : undefined, 'aria-invalid': error ? true : undefined }}
      >
        {children}
      </ControlContext>
      {note && (
        <p id={`${id}-note`} className={classes('small', error ? 'tone-danger' : 'muted')} role={error ? 'alert' : undefined}>
          {note}
        </p>
      )}
    </div>
  )
}

interface TextProps {
  mono?: boolean
  /** `onChange`, given the text. */
  onValue?: (value: string) => void
}

export function Input({ mono, onValue, className, ...rest }: ComponentProps<'input'> & TextProps): ReactNode {
  return (
    <input
      className={classes('input', mono && 'mono', className)}
      spellCheck={false}
      autoComplete="off"
      onChange={event => onValue?.(event.target.value)}
      {...use(ControlContext)}
      {...rest}
    />
  )
}

export function Textarea({ mono, onValue, className, ...rest }: ComponentProps<'textarea'> & TextProps): ReactNode {
  return (
    <textarea
      className={classes('input', mono && 'mono', className)}
      rows={3}
      spellCheck={false}
      onChange={event => onValue?.(event.target.value)}
      {...use(ControlContext)}
      {...rest}
    />
  )
}

export function SearchInput({ label, className, ...rest }: ComponentProps<typeof Input> & { label: string }): ReactNode {
  return (
    <div className={classes('search-input', className)}>
      <Search aria-hidden />
      <Input role="searchbox" aria-label={label} placeholder={label} {...rest} />
    </div>
  )
}

interface ToggleProps {
  checked: boolean
  onChange: (checked: boolean) => void
  disabled?: boolean
  /** Shown beside the control. Without it, and outside a `Field` or `SettingRow`, give `aria-label`. */
  label?: ReactNode
  'aria-label'?: string
}

function labelled(control: ReactNode, label: ReactNode): ReactNode {
  if (!label) return control
  return (
    <label className="row">
      {control}
      {label}
    </label>
  )
}

export function Switch({ label, onChange, ...rest }: ToggleProps): ReactNode {
  return labelled(
    <SwitchPrimitive.Root className="switch" onCheckedChange={onChange} {...use(ControlContext)} {...rest}>
      <SwitchPrimitive.Thumb />
    </SwitchPrimitive.Root>,
    label,
  )
}

export function Checkbox({ label, onChange, ...rest }: ToggleProps): ReactNode {
  return labelled(
    <CheckboxPrimitive.Root className="checkbox" onCheckedChange={state => onChange(state === true)} {...rest}>
      {rest.checked && <Check aria-hidden />}
    </CheckboxPrimitive.Root>,
    label,
  )
}
