// Command lambda is the entry point of the threads function.
package main

import (
	"agentcontroller/functions/threads"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(threads.Routes())) }
