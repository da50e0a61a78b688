// Command lambda is the entry point of the schedules function.
package main

import (
	"agentcontroller/functions/schedules"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(schedules.Routes())) }
