import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

const weft = spawn('weft', ['run', '--json', '--', process.argv[2]], { stdio: ['ignore', 'pipe', 'inherit'] })
weft.on('exit', code => (process.exitCode = code))

for await (const line of createInterface({ input: weft.stdout })) {
  const { type, data } = JSON.parse(line)
  if (type === 'tool/result') console.log(`[${data.name}${data.isError ? ' failed' : ''}]`)
  if (type === 'assistant/message' && data.text) console.log(data.text)
}
