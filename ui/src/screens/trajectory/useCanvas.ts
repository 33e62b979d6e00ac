import { type RefObject, useLayoutEffect, useRef, useState } from 'react'

export interface Painter {
  pen: CanvasRenderingContext2D
  width: number
  height: number
  /** The current value of a design token. */
  token: (name: string) => string
}

/** A canvas that fills its CSS box, and is painted again when `paint`, its size or the theme changes. */
export function useCanvas(paint: (painter: Painter) => void): RefObject<HTMLCanvasElement | null> {
  const canvas = useRef<HTMLCanvasElement>(null)
  const [surroundings, setSurroundings] = useState({})
  useLayoutEffect(() => {
    const changed = (): void => setSurroundings({})
    const [size, theme] = [new ResizeObserver(changed), new MutationObserver(changed)]
    if (canvas.current) size.observe(canvas.current)
    theme.observe(document.documentElement, { attributes: true })
    return () => [size, theme].forEach(observer => observer.disconnect())
  }, [])
  useLayoutEffect(() => {
    const element = canvas.current
    const pen = element?.getContext('2d')
    if (!element || !pen) return
    const { clientWidth: width, clientHeight: height } = element
    const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)]
    if (element.width !== across || element.height !== down) Object.assign(element, { width: across, height: down })
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0)
    pen.clearRect(0, 0, width, height)
    const style = getComputedStyle(element)
    pen.font = `${style.getPropertyValue('--text-xs')} ${style.fontFamily}`
    pen.textBaseline = 'middle'
    paint({ pen, width, height, token: name => style.getPropertyValue(`--${name}`) })
  }, [paint, surroundings])
  return canvas
}
