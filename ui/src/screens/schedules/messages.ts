import { catalog } from '@/i18n'

export const t = catalog(
  {
    schedules: 'Schedules',
    scheduled: (count: number) => `${count} scheduled`,
    every: (interval: string) => `then every ${interval}`,
    cancel: 'Cancel this schedule',
    note: 'They fire while Weft is open. One that was missed fires once.',
    schedule_create: 'Scheduled',
    schedule_list: 'Listed schedules',
    schedule_delete: 'Cancelled a schedule',
  },
  {
    schedules: '定时任务',
    scheduled: count => `${count} 个定时任务`,
    every: interval => `之后每 ${interval}`,
    cancel: '取消此定时任务',
    note: '仅在 Weft 运行时触发。错过的任务只补触发一次。',
    schedule_create: '创建定时任务',
    schedule_list: '列出定时任务',
    schedule_delete: '取消定时任务',
  },
)
