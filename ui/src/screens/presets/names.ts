import { catalog, language } from '@/i18n'
import type { PresetSummary, RowPlugin } from '@/protocol'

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

const chineseSummaries: Record<string, string> = {
  persona: '在系统提示词开头说明智能体的身份',
  'agent-instructions': '读取 AGENTS.md 等指令文件',
  'agent-tool-presentation': '决定模型直接调用工具，还是编写程序来调用',
  'compaction-basic': '在上下文将满时总结较早的对话',
  'compaction-tool-result-pruner': '在总结之前先裁剪过长的工具结果',
  'plan-mode': '先制定计划，获得批准后再修改',
  'skill-filesystem': '从文件夹中查找技能',
  'tool-ask-user': '让智能体向你提问',
  'tool-bash': '在沙箱中运行命令',
  'tool-bash-persistent': '在保留状态的命令行中运行命令',
  'tool-cordis': '让智能体编写、运行并保存插件',
  'tool-fs': '读取、写入和编辑文件',
  'tool-fs-search': '按名称和内容查找文件',
  'tool-goal': '让智能体朝一个目标连续工作多轮',
  'tool-mcp': 'MCP 服务器的工具、资源和提示词',
  'tool-lsp': '通过语言服务器查找定义和引用，并报告编辑带来的新错误',
  'acp-agents': '可供子智能体行调用的其他 ACP 智能体',
  'tool-jobs': '查看和停止后台任务',
  'tool-pwsh': '在 Windows 上运行 PowerShell 命令',
  'tool-ralph': '每轮启用一个新的子智能体，直到完成目标',
  'tool-skill': '按需加载技能',
  'tool-str-replace-editor': '用一个工具查看和修改文件',
  'tool-subagent': '把任务交给子智能体',
  'tool-subagent-control': '列出、联系和中断子智能体',
  'tool-terminal': '操作交互式终端程序',
  'tool-todo': '维护待办事项列表',
  'tool-web': '搜索和获取网页',
  'tool-workflow': '用脚本编排多个子智能体',
}

/** A plugin brings its own summary, in English. */
export function pluginSummary({ name, summary }: RowPlugin): string {
  return (language() === 'zh-CN' && chineseSummaries[name]) || summary.replace(/\.$/, '')
}
