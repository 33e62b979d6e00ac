import { catalog } from '@/i18n'

export const t = catalog(
  {
    failed: 'Failed',
    denied: 'Denied',
    approved: 'Approved',
    waiting: 'Waiting for you',
    image: 'Attached image',
    fromSubagent: 'From a subagent',
  },
  {
    failed: '失败',
    denied: '已拒绝',
    approved: '已批准',
    waiting: '等待你的答复',
    image: '附带的图片',
    fromSubagent: '来自子智能体',
  },
)
