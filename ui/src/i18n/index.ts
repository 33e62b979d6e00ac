export { catalog, language, plural } from './catalog'
export * from './format'
export { hostText } from './hostText'
export { words } from './messages'
