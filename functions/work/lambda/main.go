// Command lambda is the entry point of the work function.
package main

import (
	"agentcontroller/functions/work"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(work.Handler) }
