import { renderToStaticMarkup } from 'react-dom/server'
import { Tooltip } from 'radix-ui'
import { expect, test } from 'vitest'
import { linesOfPatch, patchBetween } from '@/design/diffLines'
import { matchesShortcut } from '@/design/keys'
import { fencedCode, markdownBlocks } from '@/design/markdownBlocks'
import MarkdownBody from '@/design/MarkdownBody'
import { distinctName } from '@/i18n'
import { triggerAt } from '@/screens/composer/suggestions'
import { spelledOut } from '@/screens/tools/cards'
import { excerptOf } from '@/screens/tools/excerpt'

const html = text =>
  renderToStaticMarkup(
    <Tooltip.Provider>
      <MarkdownBody text={text} />
    </Tooltip.Provider>,
  )

test.each([
  ['paragraphs', 'a\n\nb', ['a\n\n', 'b']],
  ['a fence with blank lines', '```\na\n\nb\n```\n\nc', ['```\na\n\nb\n```\n\n', 'c']],
  ['a fence inside a longer one', '````\n```\n\na\n````', ['````\n```\n\na\n````']],
  ['a loose list', '1. a\n\n   more\n\n2. b', ['1. a\n\n   more\n\n2. b']],
  ['a fence between lines', 'a\n```\nb\n```\n- c', ['a\n', '```\nb\n```\n', '- c']],
  ['a fence in a list', '1. a\n   ```\n\n   b\n   ```\n2. c', ['1. a\n   ```\n\n   b\n   ```\n2. c']],
  ['Windows line endings', 'a\r\n\r\nb', ['a\r\n\r\n', 'b']],
])('Markdown is cut only between blocks: %s', (_name, text, blocks) => expect(markdownBlocks(text)).toEqual(blocks))

test.each([
  '<script>alert(1)</script>',
  '<img src=x onerror=alert(1)>',
  '![](https://example.invalid/a.png)',
  '[a](javascript:alert(1))',
  '[a](data:text/html,x)',
  '[a](file:///etc/passwd)',
  '[a](//example.invalid)',
])('%s makes no element that runs or loads anything', text => expect(html(text)).not.toMatch(/<(script|img|a)\b/))

test('a link to a file and line opens in the editor', () => {
  expect(html('[a](src/%E8%AF%B4.rs#L3) [b](main.rs:12) [c](100%FF.md)').match(/title="[^"]*"/g)).toEqual([
    'title="src/说.rs"',
    'title="main.rs"',
    'title="100%FF.md"',
  ])
})

test.each([
  ['deep quotes', '>'.repeat(5000)],
  ['emphasis marks', '*a_'.repeat(6000)],
  ['the same behind a fence', '```\nx\n```\n' + '*a'.repeat(200_000)],
  ['a wide table of empty rows', `${'|a'.repeat(300)}|\n${'|-'.repeat(300)}|\n${'|\n'.repeat(3000)}`],
  ['very many paragraphs', 'a\n\n'.repeat(100_000)],
])('text that would stall the window is shown plain, a part at a time: %s', (_name, text) => {
  const shown = html(text)
  expect(shown).toContain('<p class="prewrap">')
  expect(shown.length).toBeLessThan(50_000)
})

test.each([
  ['```rust,ignore\na\n\n```\n\n', { language: 'rust', code: 'a\n' }],
  ['~~~\nstill stream', { language: '', code: 'still stream' }],
  ['````\n```', { language: '', code: '```' }],
  ['```a``` b', undefined],
])('the fence %j needs no parser', (block, fenced) => expect(fencedCode(block)).toEqual(fenced))

test('a path in a span of code opens in the editor, and other code does not', () => {
  const text =
    '`src/a.rs:7` `README.md` `文档/说明.md` `agent.append` `a/b` `1.5` `example.com/a.html` `rm a/b.c` [`b/c.rs`](d.rs)'
  expect(html(text).match(/(?<=title=")[^"]*/g)).toEqual(['src/a.rs', 'README.md', '文档/说明.md', 'd.rs'])
})

test.each([
  ['3: a\r\n4: b\n[Lines 3-4 of 9.]', { firstLine: 3, lines: 2, code: 'a\r\nb' }],
  ['1: a\n2: b\n[9000 bytes left out]\n9: cut short\n500: y\n501: z\n', { firstLine: 1, lines: 501, code: undefined }],
  ['[The file is empty.]', undefined],
])('a read counts the lines that it got, not those that the log kept: %j', (text, excerpt) =>
  expect(excerptOf(text)).toEqual(excerpt),
)

test('a diff numbers its lines and counts what it skips', () => {
  const before = Array.from({ length: 30 }, (_, index) => `${index + 1}\n`).join('')
  const lines = linesOfPatch(patchBetween(before, before.replace('2\n', '-- two\n').replace('25\n', '')))
  expect(lines.filter(line => line.sign !== ' ')).toEqual([
    { sign: '-', number: 2, text: '2' },
    { sign: '+', number: 2, text: '-- two' },
    { sign: 'gap', skipped: 16 },
    { sign: '-', number: 25, text: '25' },
  ])
})

test.each([
  ['/com', '/com'],
  ['/usr/bin', undefined],
  ['see /com', undefined],
  ['see @src/ma', '@src/ma'],
  ['请看@说明', '@说明'],
  ['me@example.com', undefined],
])('%s suggests for %s', (text, expected) => {
  const trigger = triggerAt(text, text.length)
  expect(trigger ? trigger.sign + trigger.query : undefined).toBe(expected)
})

test('a command that awaits approval cannot hide or reorder its text', () => {
  expect(spelledOut('ls \u202e; rm x\r\n\t说明\rok')).toBe('ls <U+202E>; rm x\r\n\t说明<U+000D>ok')
})

test.each([
  [
    ['/a/api', '/a/web'],
    ['api', 'web'],
  ],
  [
    ['/shop/api', '/blog/api', '/web'],
    ['shop/api', 'blog/api', 'web'],
  ],
  [
    ['/a/x/api', '/b/x/api'],
    ['a/x/api', 'b/x/api'],
  ],
  [
    ['/api', '/a/api', '/'],
    ['/api', 'a/api', '/'],
  ],
])('folders of one name are told apart by their parents: %j', (paths, names) =>
  expect(paths.map(path => distinctName(path, paths))).toEqual(names),
)

test.each([
  ['Mod+=', { key: '+', shiftKey: true }, true],
  ['Mod+/', { key: '/', shiftKey: true }, true],
  ['Mod+F', { key: 'F', shiftKey: true }, false],
  ['Mod+F', { key: 'а', code: 'KeyF' }, true],
])('%s is pressed by Ctrl and %j: %s', (shortcut, keys, pressed) =>
  expect(matchesShortcut(new KeyboardEvent('keydown', { ctrlKey: true, ...keys }), shortcut)).toBe(pressed),
)
