import { ImageOff, Square, SquareCheck } from 'lucide-react'
import { createContext, memo, type ReactNode, use } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { words } from '@/i18n'
import { Badge } from './Badge'
import { CodeBlock } from './CodeBlock'
import { fileMentioned, Link, PathLink } from './Link'
import { fencedCode, markdownBlocks, parsingCost } from './markdownBlocks'
import { PlainText } from './PlainText'

const InLink = createContext(false)

function InlineCode({ children }: { children?: ReactNode }): ReactNode {
  const file = !use(InLink) && typeof children === 'string' && fileMentioned(children)
  const code = <code>{children}</code>
  return file ? (
    <PathLink {...file} className="path-link">
      {code}
    </PathLink>
  ) : (
    code
  )
}

// Raw HTML shows as text, which is react-markdown's default; an image is never fetched.
const components: Components = {
  a: ({ href, children }) => (
    <Link href={href ?? ''}>
      <InLink value>{children}</InLink>
    </Link>
  ),
  code: InlineCode,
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

/** A block that costs more to parse shows as plain text, and so does all of a text past the second figure. */
const DEAREST_BLOCK = 30_000
const DEAREST_TEXT = 300_000
/** What drawing any block costs, however short. */
const LEAST_COST = 200

const Block = memo(function Block({ text }: { text: string }): ReactNode {
  const fenced = fencedCode(text)
  if (fenced) return <CodeBlock {...fenced} maxHeight="none" />
  return parsingCost(text) > DEAREST_BLOCK ? <PlainText text={text} /> : <Parsed text={text} />
})

function Parsed({ text }: { text: string }): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={plugins} components={components} urlTransform={asWritten}>
      {text}
    </ReactMarkdown>
  )
}

export default function MarkdownBody({ text }: { text: string }): ReactNode {
  // A reference link or a footnote is defined in one block and used in another.
  if (/^\[[^\]\n]+\]: /m.test(text) && parsingCost(text) <= DEAREST_BLOCK) return <Parsed text={text} />
  const blocks = markdownBlocks(text)
  let count = 0
  for (let spent = 0; count < blocks.length && spent < DEAREST_TEXT; count++)
    spent += LEAST_COST + Math.min(parsingCost(blocks[count] ?? ''), DEAREST_BLOCK)
  return (
    <>
      {blocks.slice(0, count).map((block, index) => (
        <Block key={index} text={block} />
      ))}
      {count < blocks.length && <PlainText text={blocks.slice(count).join('')} />}
    </>
  )
}
