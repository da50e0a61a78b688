// Command lambda is the entry point of the inbox function.
package main

import (
	"agentcontroller/functions/inbox"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(inbox.Routes())) }
