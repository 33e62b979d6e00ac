import type { ComponentType, ReactNode } from 'react'
import { Contained } from '@/design'
import type { Slots } from './types'

type ListName = { [Name in keyof Slots]-?: NonNullable<Slots[Name]> extends unknown[] ? Name : never }[keyof Slots]
type FaceName = Exclude<keyof Slots, ListName>

let installed: Slots[] = []

export function installSlots(slots: Slots[]): void {
  installed = slots
}

/** All that the screens put in one slot, in order. */
export function slot<Name extends ListName>(name: Name): NonNullable<Slots[Name]> {
  const parts = installed.flatMap(slots => (slots[name] ?? []) as { order?: number }[])
  return parts.sort((a, b) => (a.order ?? 50) - (b.order ?? 50)) as NonNullable<Slots[Name]>
}

/** The caller vouches that `Props` are those of `key`, which the compiler cannot follow through a lookup. */
export function face<Props>(name: FaceName, key: string): ComponentType<Props> | undefined {
  const faces = installed.flatMap(slots => Object.entries(slots[name] ?? {}) as [string, ComponentType<Props>][])
  const found = faces.find(([own]) => own === key) ?? faces.find(([own]) => own.endsWith('*') && key.startsWith(own.slice(0, -1)))
  return found?.[1]
}

/** Renders a slot's parts, so that one's crash leaves the others working. */
export function Parts<Props extends object>({
  of,
  props,
}: {
  of: { component: ComponentType<Props> }[]
  props: Props
}): ReactNode {
  return of.map(({ component: Component }, index) => (
    <Contained key={index} inline>
      <Component {...props} />
    </Contained>
  ))
}
