// Command lambda is the entry point of the threads function.
package main

import (
	"agentcontroller/functions/threads"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(threads.Routes())) }
