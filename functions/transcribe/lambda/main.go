// Command lambda is the entry point of the transcribe function.
package main

import (
	"agentcontroller/functions/transcribe"
	"agentcontroller/shared/app/boot"
)

func main() { boot.Lambda(transcribe.Handler) }
