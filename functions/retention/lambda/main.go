// Command lambda is the entry point of the retention function.
package main

import (
	"agentcontroller/functions/retention"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(retention.Handler) }
