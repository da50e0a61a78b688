// Command lambda is the entry point of the inbox function.
package main

import (
	"agentcontroller/functions/inbox"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(inbox.Routes())) }
