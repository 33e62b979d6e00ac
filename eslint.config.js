import js from '@eslint/js'
import hooks from 'eslint-plugin-react-hooks'
import ts from 'typescript-eslint'

export default [
  { ignores: ['**/target/', '**/node_modules/', 'ui/dist/', 'src-tauri/gen/', 'ui/src/protocol.ts'] },
  js.configs.recommended,
  ...ts.configs.recommended,
  {
    rules: {
      // The compiler checks names in TypeScript, and scripts run in hosts whose globals differ.
      'no-undef': 'off',
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.{ts,tsx,mts}'],
    ignores: ['**/tests/**'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['ui/src/**/*.{ts,tsx}'],
    plugins: { 'react-hooks': hooks },
    rules: {
      'react-hooks/rules-of-hooks': 'error',
      'react-hooks/exhaustive-deps': 'error',
      'no-restricted-syntax': [
        'error',
        { selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]', message: 'Model and tool text is untrusted: render it as text.' },
        { selector: 'JSXText[value=/[A-Za-z]{3,} [A-Za-z]{2,}/]', message: 'Put this text in the message catalog.' },
      ],
    },
  },
]
