import { useEffect } from 'react'
import { create } from 'zustand'
import { reportError } from './toasts'

/** A hook that loads a module on first use. Unlike `lazy`, whose content React holds back for 300 ms, it shows it at once. */
export function onDemand<Module>(load: () => Promise<Module>): (wanted?: boolean) => Module | undefined {
  const useLoaded = create<{ module?: Module }>(() => ({}))
  let loading: Promise<void> | undefined
  return function useModule(wanted = true): Module | undefined {
    useEffect(() => {
      if (wanted) loading ??= load().then(module => useLoaded.setState({ module }), reportError)
    }, [wanted])
    return useLoaded(state => (wanted ? state.module : undefined))
  }
}
