export { AskCard } from './AskCard'
export { face, installSlots, Parts, slot } from './registry'
export { CardFace, GenericFace, Images, textArgument, ToolCard, ToolFace } from './ToolCard'
export type * from './types'
