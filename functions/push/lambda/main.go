// Command lambda is the entry point of the push function.
package main

import (
	"agentcontroller/functions/push"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(push.Handler) }
