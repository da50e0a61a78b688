// Command lambda is the entry point of the controls function.
package main

import (
	"agentcontroller/functions/controls"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(controls.Routes())) }
