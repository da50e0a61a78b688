// Command lambda is the entry point of the commands function.
package main

import (
	"agentcontroller/functions/commands"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(commands.Routes())) }
