// Command lambda is the entry point of the schedules function.
package main

import (
	"agentcontroller/functions/schedules"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(schedules.Routes())) }
