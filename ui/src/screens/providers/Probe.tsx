import type { UseMutationResult } from '@tanstack/react-query'
import { FlaskConical } from 'lucide-react'
import type { ReactNode } from 'react'
import { Badge, Button, classes, ErrorNotice, type Tone } from '@/design'
import type { CommandError, ProbeModel, ProbeReport, ProbeVerdict } from '@/protocol'
import { t } from './messages'
import styles from './providers.module.css'

const TONES: Record<ProbeVerdict, Tone> = { effect: 'success', accepted: 'neutral', rejected: 'danger', unknown: 'warning' }

export function Probe({
  probe,
  onRun,
}: {
  probe: UseMutationResult<ProbeReport, CommandError, ProbeModel>
  onRun: () => void
}): ReactNode {
  const { data, error, variables } = probe
  return (
    <>
      <div className="row">
        <p className="grow muted" role="status">
          {!data ? t.probeAbout : JSON.stringify(data.model) === JSON.stringify(variables.model) ? t.probeSame : t.probeChanged}
        </p>
        <Button icon={FlaskConical} busy={probe.isPending} onClick={onRun}>
          {t.runProbe}
        </Button>
      </div>
      <ErrorNotice error={error} cure={t.connectionCure} />
      {data && (
        <table className={classes('table', styles.findings)}>
          <thead>
            <tr>
              <th>{t.check}</th>
              <th>{t.result}</th>
              <th>{t.evidence}</th>
            </tr>
          </thead>
          <tbody>
            {data.findings.map((finding, at) => (
              <tr key={at}>
                <td>
                  {t[`check_${finding.check}`]} <code className="muted">{finding.tried}</code>
                </td>
                <td>
                  <Badge tone={TONES[finding.verdict]}>{t[`verdict_${finding.verdict}`]}</Badge>
                </td>
                <td className="small muted prewrap">{finding.evidence}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </>
  )
}
