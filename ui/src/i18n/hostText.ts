import { language } from './catalog'

/**
 * What the host says in ordinary use, with `{}` for each part that varies, and its Chinese. The first that fits is used.
 * A test holds each wording to the host's source.
 */
export const HOST_SENTENCES: [english: string, chinese: string][] = [
  ['Replace older history with a summary', '用摘要替换较早的对话'],
  ['Keep working on an objective until it is met', '持续工作，直到达成目标'],
  ['Plan first, and change nothing until you approve', '先制定计划，获得你的批准后再修改'],
  [
    'Plan mode is on: the agent changes nothing until you approve its plan.',
    '计划模式已开启：在你批准计划之前，智能体不会做任何改动。',
  ],
  ['Plan mode is on.', '计划模式已开启。'],
  ['Plan mode is off.', '计划模式已关闭。'],
  ['There is no goal.', '目前没有目标。'],
  ['There is no open goal.', '没有未完成的目标。'],
  ['The session was closed.', '会话曾被关闭。'],
  ['The last turn failed.', '上一轮失败了。'],
  ['The last rounds did no work.', '最近几轮没有任何进展。'],
  ['A budget is 1 to {} rounds.', '预算须在 1 到 $1 轮之间。'],
  ['The history is too short to compact.', '对话太短，无需压缩。'],
  ['The history was kept, because its summary was no shorter.', '摘要并不比原文短，因此保留了原有对话。'],
  ['The history was kept, because no summary could be written. {}', '未能生成摘要，因此保留了原有对话。\n$1'],
  ['This queued message was not sent:{}', '这条排队的消息没有发送：$1'],
  ['Going on without the image. {}', '模型不接受这张图片，已略过它继续。\n$1'],
  ['This call was stopped before it ended. It may have run in part.', '此调用在结束前被停止，可能已执行了一部分。'],
  ['No model is set up. Add a provider in Settings{}', '尚未设置模型。请在设置中添加提供商。'],
  ['There is no model `{}`. Choose one of: {}.', '没有模型 $1。可选的有：$2。'],
  ['Session {} is open in another Weft process.{}', '会话 $1 已在另一个 Weft 进程中打开。请在那里关闭它，或新建会话。'],
  ['There is no file at {}.', '找不到文件 $1。'],
  ['No editor was found.{}PATH, or open {} yourself.', '没有找到编辑器。请把编辑器的命令加入 PATH，或自行打开 $2。'],
  ['No browser could be started. Open this address yourself: {}', '无法启动浏览器。请自行打开此地址：$1'],
  ['This folder could not be opened: {}', '无法打开此文件夹：$1'],
  [
    "Keys are not copied: set {}, or enter the key in the provider's settings.",
    '密钥不会被复制：请设置 $1，或在提供商设置中输入密钥。',
  ],
  ['run the plugin {} with {}', '运行插件 $1，并授予下列权限'],
  ['install the plugin {} for every session', '为所有会话安装插件 $1'],
  ['install the plugin {} for every session{} in place of the one installed', '为所有会话安装插件 $1，替换已安装的版本'],
  ['add the plugin {} to the preset {}, in place of the one there', '把插件 $1 加入预设 $2，替换已有的版本'],
  ['add the plugin {} to the preset {}', '把插件 $1 加入预设 $2'],
  ['make the preset {} as a copy of {}', '复制预设 $2，新建预设 $1'],
  ['change {} of the preset {}', '修改预设 $2 的 $1'],
]

/** The text between the fixed parts of `wording`, if `text` is so worded. */
function varyingParts(text: string, wording: string): string[] | undefined {
  const [opening = '', ...others] = wording.split('{}')
  if (!text.startsWith(opening)) return undefined
  const parts: string[] = []
  let at = opening.length
  for (const [index, fixed] of others.entries()) {
    const end = index === others.length - 1 ? text.length - fixed.length : text.indexOf(fixed, at)
    if (end < at || !text.startsWith(fixed, end)) return undefined
    parts.push(text.slice(at, end))
    at = end + fixed.length
  }
  return at === text.length ? parts : undefined
}

/** A sentence of the host's in the window's language, or else as it is. */
export function hostText(text: string): string {
  if (language() === 'en') return text
  for (const [english, chinese] of HOST_SENTENCES) {
    const parts = varyingParts(text, english)
    if (parts) return chinese.replace(/\$(\d)/g, (_, number: string) => parts[Number(number) - 1] ?? '')
  }
  return text
}
