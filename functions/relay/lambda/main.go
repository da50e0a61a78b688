// Command lambda is the entry point of the relay function.
package main

import (
	"agentcontroller/functions/relay"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(relay.Handler) }
