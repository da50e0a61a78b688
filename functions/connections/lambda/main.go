// Command lambda is the entry point of the connections function.
package main

import (
	"agentcontroller/functions/connections"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(connections.Routes())) }
