// Command lambda is the entry point of the tick function.
package main

import (
	"agentcontroller/functions/tick"
	"agentcontroller/shared/app/wiring"
)

func main() { wiring.Lambda(tick.Handler) }
