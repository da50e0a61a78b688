// Command lambda is the entry point of the tick function.
package main

import (
	"agentcontroller/functions/tick"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(tick.Handler) }
