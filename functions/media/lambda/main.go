// Command lambda is the entry point of the media function.
package main

import (
	"agentcontroller/functions/media"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(media.Routes())) }
