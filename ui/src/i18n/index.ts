export { catalog, language, plural } from './catalog'
export * from './format'
export { words } from './messages'
