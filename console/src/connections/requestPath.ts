/** For the routes of one connection request, which the API calls an intent. */
export const requestPath = (requestId: string): { params: { path: { intentId: string } } } => ({
  params: { path: { intentId: requestId } },
})
