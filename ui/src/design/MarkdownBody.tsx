import { ImageOff, Square, SquareCheck } from 'lucide-react'
import { memo, type ReactNode } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { words } from '@/i18n'
import { Badge } from './Badge'
import { CodeBlock } from './CodeBlock'
import { Link } from './Link'
import { markdownBlocks } from './markdownBlocks'

// Raw HTML shows as text, which is react-markdown's default; an image is never fetched.
const components: Components = {
  a: ({ href, children }) => <Link href={href ?? ''}>{children}</Link>,
  img: ({ alt }) => <Badge icon={ImageOff}>{alt || words.imageNotLoaded}</Badge>,
  input: ({ checked }) => (checked ? <SquareCheck role="img" aria-label={words.done} /> : <Square aria-hidden />),
  table: ({ children }) => (
    <div className="scroll" tabIndex={0}>
      <table className="table">{children}</table>
    </div>
  ),
  pre: ({ node }) => {
    const code = node?.children[0]
    if (code?.type !== 'element') return null
    const text = code.children.map(child => (child.type === 'text' ? child.value : '')).join('')
    return <CodeBlock code={text} language={/language-(\S+)/.exec(String(code.properties.className))?.[1]} maxHeight="none" />
  },
}
// `Link` decides what may be opened; the default would also drop `main.rs:12`.
const asWritten = (url: string): string => url
const plugins = [remarkGfm]

/** The parser's time grows faster than its input on some texts, so a block past this many characters shows as plain text. */
const LONGEST_PARSED = 20_000

const Block = memo(function Block({ text }: { text: string }): ReactNode {
  const tooDeep = /^[ \t]*(?:(?:>|[-*+] |\d+\. )[ \t]?){40}/m.test(text)
  if (tooDeep || (text.length > LONGEST_PARSED && !text.startsWith('```'))) return <p className="prewrap">{text}</p>
  return (
    <ReactMarkdown remarkPlugins={plugins} components={components} urlTransform={asWritten}>
      {text}
    </ReactMarkdown>
  )
})

export default function MarkdownBody({ text }: { text: string }): ReactNode {
  // A reference link or a footnote is defined in one block and used in another.
  const whole = text.length <= LONGEST_PARSED && /^\[[^\]\n]+\]: /m.test(text)
  return (whole ? [text] : markdownBlocks(text)).map((block, index) => <Block key={index} text={block} />)
}
