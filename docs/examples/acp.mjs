import { spawn } from 'node:child_process'
import { Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk'

const weft = spawn('weft', ['acp'], { stdio: ['pipe', 'pipe', 'inherit'] })

await acp
  .client({ name: 'example' })
  .onNotification('session/update', ({ params: { update } }) => {
    if (update.sessionUpdate === 'agent_message_chunk') process.stdout.write(update.content.text)
  })
  .onRequest('session/request_permission', () => ({ outcome: { outcome: 'selected', optionId: 'deny' } }))
  .connectWith(acp.ndJsonStream(Writable.toWeb(weft.stdin), Readable.toWeb(weft.stdout)), async agent => {
    await agent.request('initialize', { protocolVersion: acp.PROTOCOL_VERSION })
    const { sessionId } = await agent.request('session/new', { cwd: process.cwd(), mcpServers: [] })
    await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: process.argv[2] }] })
  })
weft.stdin.end()
