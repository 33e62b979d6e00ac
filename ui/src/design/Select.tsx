import { Check, ChevronDown, type LucideIcon } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import { Fragment, type ReactNode, use } from 'react'
import { Button, type ButtonProps } from './Button'
import { classes } from './classes'
import { ControlContext } from './Field'
import { Menu, MenuLabel, MenuSeparator } from './Menu'

export interface Option<Value extends string = string> {
  value: Value
  label: string
  description?: string
  icon?: LucideIcon
  /** Neighbouring options with the same group share a heading. */
  group?: string
  disabled?: boolean
}

interface SelectProps<Value extends string> extends Omit<ButtonProps, 'value' | 'onChange' | 'children'> {
  value: Value | null | undefined
  options: readonly Option<Value>[]
  onChange: (value: Value) => void
  placeholder?: string
  /** `MenuItem`s below the options, such as "Add a provider". */
  footer?: ReactNode
}

/** One of a list. Outside a `Field` or `SettingRow`, give it an `aria-label`. */
export function Select<Value extends string>({
  value,
  options,
  onChange,
  placeholder,
  footer,
  icon,
  className,
  ...rest
}: SelectProps<Value>): ReactNode {
  const chosen = options.find(option => option.value === value)
  const shown = chosen?.label ?? (value || placeholder)
  const name = rest['aria-label'] && `${rest['aria-label']}: ${shown ?? ''}`
  const trigger = (
    <Button
      className={classes('select', className)}
      icon={icon ?? chosen?.icon}
      {...use(ControlContext)}
      {...rest}
      aria-label={name}
    >
      <span className={classes('grow', !chosen && 'muted')}>{shown}</span>
      <ChevronDown className="muted" aria-hidden />
    </Button>
  )
  return (
    <Menu trigger={trigger} align="start">
      <DropdownMenu.RadioGroup value={value ?? undefined} onValueChange={next => onChange(next as Value)}>
        {options.map((option, index) => (
          <Fragment key={option.value}>
            {option.group && option.group !== options[index - 1]?.group && <MenuLabel>{option.group}</MenuLabel>}
            <DropdownMenu.RadioItem
              className="menu-item"
              value={option.value}
              disabled={option.disabled}
              textValue={option.label}
            >
              {option.icon && <option.icon aria-hidden />}
              <div className="grow">
                <div className="truncate">{option.label}</div>
                {option.description && <div className="small muted">{option.description}</div>}
              </div>
              <Check aria-hidden visibility={option.value === value ? undefined : 'hidden'} />
            </DropdownMenu.RadioItem>
          </Fragment>
        ))}
      </DropdownMenu.RadioGroup>
      {footer && options.length > 0 && <MenuSeparator />}
      {footer}
    </Menu>
  )
}
