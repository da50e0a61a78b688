// Command lambda is the entry point of the environments function.
package main

import (
	"agentcontroller/functions/environments"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(environments.Routes())) }
