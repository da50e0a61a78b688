// Command lambda is the entry point of the fleet function.
package main

import (
	"agentcontroller/functions/fleet"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(fleet.Routes())) }
