import { Brain, Eye, Layers, Settings2, Shield, ShieldOff } from 'lucide-react'
import { type ComponentProps, memo, type ReactNode } from 'react'
import { openSettings, useModels, usePresets, useSettings } from '@/client'
import { MenuItem, type Option, Select } from '@/design'
import type { Choices, ModelChoice, Permission } from '@/protocol'
import { presetDescription, presetName } from '@/screens/presets/names'
import { t } from './messages'

/** A value left out stands for the default. */
type PickerProps<Value extends string = string> = Omit<ComponentProps<typeof Select<Value>>, 'options'>

/** The model that a choice comes to, if it is still set up. */
export function useModel(id: string | null | undefined): ModelChoice | undefined {
  const { data } = useModels()
  return data?.models.find(model => model.id === (id ?? data.defaultModel))
}

export function ModelPicker({ value, ...rest }: PickerProps): ReactNode {
  const { data } = useModels()
  const options = data?.models.map(model => ({ value: model.id, label: model.name, group: model.providerName })) ?? []
  const manage = (
    <MenuItem icon={Settings2} onSelect={() => openSettings('providers')}>
      {t.manageProviders}
    </MenuItem>
  )
  return <Select value={value ?? data?.defaultModel} options={options} placeholder={t.chooseModel} footer={manage} {...rest} />
}

export function PresetPicker({ value, ...rest }: PickerProps): ReactNode {
  const { data = [] } = usePresets()
  const options = data.map(preset => ({
    value: preset.id,
    label: presetName(preset),
    description: preset.problem ? t.brokenPreset : presetDescription(preset),
    disabled: Boolean(preset.problem),
  }))
  const manage = (
    <MenuItem icon={Settings2} onSelect={() => openSettings('presets')}>
      {t.managePresets}
    </MenuItem>
  )
  return (
    <Select
      icon={Layers}
      value={value ?? data.find(preset => preset.isDefault)?.id}
      options={options}
      placeholder={t.preset}
      footer={manage}
      {...rest}
    />
  )
}

export function PermissionPicker({ value, ...rest }: PickerProps<Permission>): ReactNode {
  const fallback = useSettings().data?.settings.defaultPermission ?? 'workspace-write'
  const chosen = value ?? fallback
  const options: Option<Permission>[] = [
    { value: 'read-only', label: t.readOnly, description: t.readOnlyHint, icon: Eye },
    { value: 'workspace-write', label: t.workspaceWrite, description: t.workspaceWriteHint, icon: Shield },
    { value: 'full-access', label: t.fullAccess, description: t.fullAccessHint, icon: ShieldOff },
  ]
  return (
    <Select
      value={chosen}
      options={options}
      style={chosen === 'full-access' ? { color: 'var(--warning)' } : undefined}
      {...rest}
    />
  )
}

/** The composer's model, effort and permission. */
export const ChoicePickers = memo(function ChoicePickers({
  choices,
  onChange,
}: {
  choices: Choices
  onChange: (changed: Choices) => void
}): ReactNode {
  const model = useModel(choices.model)
  const quiet = { variant: 'ghost', size: 'small' } as const
  const levels = model?.efforts.map(level => ({ value: level, label: level })) ?? []
  const efforts = model?.defaultEffort ? levels : [{ value: '', label: t.defaultEffort }, ...levels]
  const effort = model?.efforts.find(level => level === choices.effort) ?? model?.defaultEffort ?? ''
  return (
    <>
      <ModelPicker {...quiet} aria-label={t.model} value={choices.model} onChange={id => onChange({ model: id, effort: '' })} />
      {levels.length > 0 && (
        <Select
          {...quiet}
          aria-label={t.effort}
          icon={Brain}
          value={effort}
          options={efforts}
          onChange={level => onChange({ effort: level })}
        />
      )}
      <PermissionPicker
        {...quiet}
        aria-label={t.permission}
        value={choices.permission}
        onChange={permission => onChange({ permission })}
      />
    </>
  )
})
