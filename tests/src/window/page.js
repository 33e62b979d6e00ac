// Runs in the page before each script of a test, to find things as a user does: by role and by name.

const roles = {
  button: 'button:not([role]), [role=button]',
  link: 'a[href]',
  heading: 'h1, h2, h3, h4',
  textbox: 'input:not([type=checkbox], [type=file]), textarea, [contenteditable=true]',
  menuitem: '[role^=menuitem]',
  text: 'body *',
}

const tidy = text => (text ?? '').replace(/\s+/g, ' ').trim()

function namesOf(element) {
  const labels = [...(element.labels ?? [])].map(label => label.innerText)
  const shown = element.innerText ?? ''
  const own = element.getAttribute('aria-label') ?? ''
  return [own, own.split(': ')[0], ...labels, element.placeholder, shown, shown.split('\n')[0]].map(tidy)
}

/** An exact name wins over a part of one, and the last in the page over earlier ones. Under a dialog nothing is found. */
export function find(role, name) {
  const usable = [...document.querySelectorAll(roles[role] ?? `[role=${role}]`)].filter(
    element => element.getClientRects().length > 0 && !element.closest('[aria-hidden=true]') && getComputedStyle(element).visibility !== 'hidden',
  )
  const exact = usable.findLast(element => namesOf(element).includes(name))
  return exact ?? usable.findLast(element => namesOf(element).some(whole => whole.includes(name))) ?? null
}

export const frame = () => new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))

/** Where to click an element once it is enabled, in view, at rest and uncovered. */
async function target(role, name) {
  const element = find(role, name)
  if (!element || element.matches(':disabled')) return null
  element.scrollIntoView({ block: 'nearest' })
  const before = element.getBoundingClientRect()
  await frame()
  const box = element.getBoundingClientRect()
  const [x, y] = [Math.round(box.x + box.width / 2), Math.round(box.y + box.height / 2)]
  return box.x === before.x && box.y === before.y && element.contains(document.elementFromPoint(x, y)) ? [x, y] : null
}

/** The same, for a click. If the page shifts so that the press lands elsewhere, it is swallowed and `window.missed` is set. */
export async function aim(role, name) {
  const at = await target(role, name)
  const [element, aiming] = [find(role, name), new AbortController()]
  window.aiming = aiming
  window.missed = false
  const guard = event => {
    window.missed ||= event.type === 'pointerdown' && !element?.contains(event.target)
    if (!window.missed) return
    event.preventDefault()
    event.stopImmediatePropagation()
  }
  for (const type of at ? ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'] : []) {
    window.addEventListener(type, guard, { capture: true, signal: aiming.signal })
  }
  return at
}

export const shows = text => tidy(document.body.innerText).includes(tidy(text))

/** Runs one of the host's commands. */
export const call = (name, args) =>
  window.__TAURI_INTERNALS__.invoke('dispatch', { name, args: JSON.stringify(args) }).catch(error => Promise.reject(new Error(error.message)))

/** The serious and critical findings of axe, which must have been loaded. */
export async function audit() {
  const { violations } = await window.axe.run(document, { resultTypes: ['violations'], preload: false })
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map(node => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`))
}
