import { catalog } from '@/i18n'
import type { PresetSummary } from '@/protocol'

const englishDescriptions = {
  standard: 'The full coding agent, with files, shell, planning, skills and subagents.',
  code: 'Standard, with the tools called from TypeScript programs that the model writes.',
  minimal: 'A lasting shell, one file editor and a one-line prompt.',
  cordis: 'Standard, and the agent can write, run and save plugins for itself.',
}

const descriptions: Record<string, string> = catalog(englishDescriptions, {
  standard: '完整的编程智能体，具备文件、命令行、计划、技能和子智能体。',
  code: '在标准的基础上，由模型编写 TypeScript 程序来调用工具。',
  minimal: '一个持久的命令行、一个文件编辑器和一行提示词。',
  cordis: '在标准的基础上，智能体还能为自己编写、运行并保存插件。',
})

const names: Record<string, string> = catalog(
  { standard: 'Standard', code: 'Code', minimal: 'Minimal', cordis: 'Creator' },
  { standard: '标准', code: '代码', minimal: '极简', cordis: '创造者' },
)

export function presetName(preset: PresetSummary): string {
  return (preset.builtIn && names[preset.id]) || preset.name
}

/** A copy keeps its source's description, which is then translated too. */
export function presetDescription(preset: PresetSummary): string {
  const [source] = Object.entries(englishDescriptions).find(([, english]) => english === preset.description) ?? []
  return (source && descriptions[source]) || preset.description
}
