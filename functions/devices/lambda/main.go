// Command lambda is the entry point of the devices function.
package main

import (
	"agentcontroller/functions/devices"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(devices.Routes())) }
