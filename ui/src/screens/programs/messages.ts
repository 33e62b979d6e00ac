import { catalog, plural } from '@/i18n'

export const t = catalog(
  {
    program: 'Program',
    calls: (count: number) => plural(count, 'call'),
    output: 'Output',
    workflow: 'Workflow',
    script: 'Script',
    progress: (done: number, all: number) => `${done} of ${plural(all, 'agent')} done`,
    failures: (count: number) => `${count} failed`,
    queued: 'Queued',
    failed: 'Failed',
    stopped: 'Stopped',
    transcript: 'Open transcript',
    showAll: (count: number) => `Show all ${count}`,
  },
  {
    program: '程序',
    calls: count => `${count} 次调用`,
    output: '输出',
    workflow: '工作流',
    script: '脚本',
    progress: (done, all) => `${all} 个智能体中已完成 ${done} 个`,
    failures: count => `${count} 个失败`,
    queued: '排队中',
    failed: '失败',
    stopped: '已停止',
    transcript: '打开记录',
    showAll: count => `显示全部 ${count} 个`,
  },
)
