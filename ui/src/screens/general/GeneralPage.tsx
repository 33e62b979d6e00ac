import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { useAction, usePreferences, useSettings } from '@/client'
import { listEditors } from '@/client/desktop'
import { type Preferences, ZOOM_LEVELS } from '@/client/preferences'
import { List, ListRow, Page, Section, Segmented, Select, SettingRow, shortcutLabel, Switch } from '@/design'
import { ModelPicker, PermissionPicker, PresetPicker } from '@/screens/composer/pickers'
import { t } from './messages'
import { OpenSettingsFile, SettingsProblem } from './SettingsProblem'

const prefer = (changed: Partial<Preferences>): void => void usePreferences.setState(changed)

function Appearance(): ReactNode {
  const { language, theme, zoom } = usePreferences()
  const languages = [
    { value: 'system', label: t.system },
    { value: 'en', label: 'English' },
    { value: 'zh-CN', label: '简体中文' },
  ] as const
  const themes = (['system', 'light', 'dark'] as const).map(value => ({ value, label: t[value] }))
  const zooms = ZOOM_LEVELS.map(level => ({ value: String(level), label: `${Math.round(level * 100)}%` }))
  return (
    <Section title={t.appearance}>
      <List>
        <SettingRow label={t.language}>
          <Select value={language} options={languages} onChange={language => prefer({ language })} />
        </SettingRow>
        <ListRow title={t.theme}>
          <Segmented label={t.theme} value={theme} options={themes} onChange={theme => prefer({ theme })} />
        </ListRow>
        <SettingRow label={t.zoom}>
          <Select value={String(zoom)} options={zooms} onChange={level => prefer({ zoom: Number(level) })} />
        </SettingRow>
      </List>
    </Section>
  )
}

function Defaults(): ReactNode {
  const set = useAction('settings.set')
  const save = (key: string) => (value: string) => set.mutate({ path: [key], value })
  return (
    <Section title={t.defaults}>
      <List>
        <SettingRow label={t.model}>
          <ModelPicker value={null} onChange={save('defaultModel')} />
        </SettingRow>
        <SettingRow label={t.preset}>
          <PresetPicker value={null} onChange={save('defaultPreset')} />
        </SettingRow>
        <SettingRow label={t.permission}>
          <PermissionPicker value={null} onChange={save('defaultPermission')} />
        </SettingRow>
      </List>
    </Section>
  )
}

function Behaviour(): ReactNode {
  const { whileBusy, notifications, editor } = usePreferences()
  const editors = useQuery({ queryKey: ['editors'], queryFn: listEditors }).data ?? []
  const path = useSettings().data?.path
  return (
    <Section title={t.behaviour}>
      <List>
        <SettingRow label={t.whileBusy} description={t.whileBusyHint(shortcutLabel('Mod+Enter'))}>
          <Select
            value={whileBusy}
            options={(['queue', 'steer'] as const).map(value => ({ value, label: t[value] }))}
            onChange={whileBusy => prefer({ whileBusy })}
          />
        </SettingRow>
        <SettingRow label={t.notifications} description={t.notificationsHint}>
          <Switch checked={notifications} onChange={notifications => prefer({ notifications })} />
        </SettingRow>
        <SettingRow label={t.editor} description={t.editorHint}>
          <Select
            value={editors.find(name => name === editor) ?? editors[0]}
            options={editors.map(name => ({ value: name, label: name }))}
            placeholder={t.noEditor}
            disabled={editors.length === 0}
            onChange={editor => prefer({ editor })}
          />
        </SettingRow>
        {path && (
          <ListRow title={t.file} description={path}>
            <OpenSettingsFile path={path} />
          </ListRow>
        )}
      </List>
    </Section>
  )
}

export default function GeneralPage(): ReactNode {
  return (
    <Page title={t.general}>
      <SettingsProblem />
      <Appearance />
      <Defaults />
      <Behaviour />
    </Page>
  )
}
