// Command lambda is the entry point of the commands function.
package main

import (
	"agentcontroller/functions/commands"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(commands.Routes())) }
