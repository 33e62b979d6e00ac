import { Copy, Import, Layers, Sparkles } from 'lucide-react'
import type { ReactNode } from 'react'
import { openNewSession, openSettings, usePresets } from '@/client'
import { Badge, Button, EmptyState, List, Loaded, Page, reportError, Section, withCode } from '@/design'
import type { PresetSummary } from '@/protocol'
import { copyPreset, importPreset } from './dialogs'
import { t } from './messages'
import { presetDescription, presetName } from './names'
import { PresetMenu } from './PresetMenu'
import { PresetPage } from './PresetPage'
import styles from './presets.module.css'
import { placeOf } from './Problems'

export default function Presets({ item }: { item?: string }): ReactNode {
  return item ? <PresetPage key={item} id={item} /> : <PresetList />
}

function PresetList(): ReactNode {
  const presets = usePresets()
  const actions = (
    <>
      <Button icon={Sparkles} onClick={() => openNewSession({ choices: { preset: 'cordis' }, text: t.creatorPrompt })}>
        {t.withCreator}
      </Button>
      <Button icon={Import} onClick={() => void importPreset().catch(reportError)}>
        {t.import}
      </Button>
    </>
  )
  return (
    <Page title={t.title} description={t.about} actions={actions}>
      <Loaded query={presets}>
        {all => {
          const [standard] = all
          const lines = (builtIn: boolean): ReactNode[] =>
            all
              .filter(preset => preset.builtIn === builtIn)
              .map(preset => <Line key={preset.path ?? preset.id} preset={preset} />)
          return (
            <>
              <Section title={t.builtIn}>
                <List>{lines(true)}</List>
              </Section>
              <Section title={t.yours}>
                <List>
                  {lines(false)}
                  {standard && all.every(preset => preset.builtIn) && (
                    <EmptyState icon={Layers} title={t.noneYet} description={t.noneYetHint}>
                      <Button variant="primary" icon={Copy} onClick={() => copyPreset(standard)}>
                        {t.copyStandard}
                      </Button>
                    </EmptyState>
                  )}
                </List>
              </Section>
            </>
          )
        }}
      </Loaded>
    </Page>
  )
}

function Line({ preset }: { preset: PresetSummary }): ReactNode {
  const { problem } = preset
  return (
    <div className={styles.line}>
      <button type="button" className="list-row grow" onClick={() => openSettings('presets', preset.id)}>
        <span className="grow stack tight">
          <span className="row wrap">
            <span className="strong">{presetName(preset)}</span>
            {presetName(preset) !== preset.id && <span className="mono muted">{preset.id}</span>}
            {preset.isDefault && <Badge tone="accent">{t.isDefault}</Badge>}
            {problem && <Badge tone="danger">{t.broken}</Badge>}
          </span>
          {problem ? (
            <span className="small tone-danger">{withCode(`${placeOf(problem)}: ${problem.message}`)}</span>
          ) : (
            preset.description && <span className="small muted">{presetDescription(preset)}</span>
          )}
        </span>
      </button>
      <PresetMenu preset={preset} />
    </div>
  )
}
