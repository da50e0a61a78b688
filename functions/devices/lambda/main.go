// Command lambda is the entry point of the devices function.
package main

import (
	"agentcontroller/functions/devices"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(devices.Routes())) }
