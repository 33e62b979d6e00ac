import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from 'react'

const NEAR = 24

/**
 * Keeps a scroller at its end as its content grows, until the user leaves it. Leaving is told from the user's input and not from
 * the scroll position, which a virtual list also moves as it measures rows.
 */
export function useFollowEnd(scroller: RefObject<HTMLElement | null>): [boolean, (follow: boolean) => void] {
  const [shown, setShown] = useState(true)
  const following = useRef(true)
  const setFollowing = useCallback(
    (follow: boolean) => {
      following.current = follow
      setShown(follow)
      if (follow) scroller.current?.scrollTo({ top: scroller.current.scrollHeight })
    },
    [scroller],
  )

  useLayoutEffect(() => {
    const box = scroller.current
    if (!box) return
    const atEnd = (): boolean => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR
    const leave = (): void => void (box.scrollTop > 0 && setFollowing(false))
    const resized = new ResizeObserver(() => (following.current || atEnd()) && setFollowing(true))
    for (const element of [box, ...box.children]) resized.observe(element)

    let lastTop = box.scrollTop
    let dragging = false
    const listening = new AbortController()
    const options = { signal: listening.signal, passive: true }
    const scrolled = (): void => {
      if (dragging && box.scrollTop < lastTop) leave()
      if (!following.current && box.scrollTop > lastTop && atEnd()) setFollowing(true)
      lastTop = box.scrollTop
    }
    box.addEventListener('scroll', scrolled, options)
    box.addEventListener('wheel', event => event.deltaY < 0 && leave(), options)
    box.addEventListener('touchmove', leave, options)
    box.addEventListener('keydown', event => ['ArrowUp', 'PageUp', 'Home', 'Tab'].includes(event.key) && leave(), options)
    box.addEventListener('pointerdown', () => (dragging = true), options)
    window.addEventListener('pointerup', () => (dragging = false), options)
    // What the user opens should stay under the pointer.
    const opens = (event: Event): boolean =>
      event.target instanceof Element && event.target.closest('.disclosure-toggle[aria-expanded=false]') !== null
    box.addEventListener('click', event => opens(event) && leave(), { ...options, capture: true })
    return () => {
      resized.disconnect()
      listening.abort()
    }
  }, [scroller, setFollowing])

  return [shown, setFollowing]
}
