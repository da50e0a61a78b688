// Command lambda is the entry point of the relay function.
package main

import (
	"agentcontroller/functions/relay"
	"agentcontroller/shared/app/wiring"
)

func main() { wiring.Lambda(relay.Handler) }
