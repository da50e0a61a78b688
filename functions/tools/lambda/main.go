// Command lambda is the entry point of the tools function.
package main

import (
	"agentcontroller/functions/tools"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(tools.Handler) }
