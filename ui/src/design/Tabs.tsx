import type { LucideIcon } from 'lucide-react'
import { RadioGroup, Tabs as Primitive } from 'radix-ui'
import type { ReactNode } from 'react'

interface ChoiceProps<Value extends string> {
  label: string
  value: Value
  onChange: (value: Value) => void
  options: readonly { value: Value; label: ReactNode; icon?: LucideIcon }[]
}

/** `children` is the chosen tab's content. */
export function Tabs<Value extends string>({
  label,
  value,
  onChange,
  options,
  children,
}: ChoiceProps<Value> & { children: ReactNode }): ReactNode {
  return (
    <Primitive.Root className="tabs" value={value} onValueChange={next => onChange(next as Value)}>
      <TabList label={label} options={options} />
      <Primitive.Content className="tab-panel" value={value}>
        {children}
      </Primitive.Content>
    </Primitive.Root>
  )
}

export function TabList({ label, options }: Pick<ChoiceProps<string>, 'label' | 'options'>): ReactNode {
  return (
    <Primitive.List className="tab-list" aria-label={label}>
      {options.map(option => (
        <Primitive.Trigger key={option.value} className="tab" value={option.value}>
          {option.icon && <option.icon aria-hidden />}
          {option.label}
        </Primitive.Trigger>
      ))}
    </Primitive.List>
  )
}

/** One of two to four choices, all in view. */
export function Segmented<Value extends string>({ label, value, onChange, options }: ChoiceProps<Value>): ReactNode {
  return (
    <RadioGroup.Root className="tab-list" aria-label={label} value={value} onValueChange={next => onChange(next as Value)}>
      {options.map(option => (
        <RadioGroup.Item key={option.value} className="tab" value={option.value}>
          {option.icon && <option.icon aria-hidden />}
          {option.label}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  )
}
