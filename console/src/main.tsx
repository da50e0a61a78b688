import '@fontsource-variable/inter/wght.css'
import './ui/theme.css'
import './ui/base.css'

import { QueryClientProvider } from '@tanstack/react-query'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { Router } from 'wouter'
import { queryClient } from './api/queryClient'
import { useHashPath, useHashSearch } from './lib/location'
import { App } from './shell/App'
import { ignoreDoubleTaps } from './ui/doubleTap'
import { Toasts } from './ui/Toasts'

ignoreDoubleTaps()

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <Router hook={useHashPath} searchHook={useHashSearch} hrefs={(href) => '#' + href}>
        <App />
        <Toasts />
      </Router>
    </QueryClientProvider>
  </StrictMode>,
)
