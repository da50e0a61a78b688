// Command lambda is the entry point of the environments function.
package main

import (
	"agentcontroller/functions/environments"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(environments.Routes())) }
