// Command lambda is the entry point of the account function.
package main

import (
	"agentcontroller/functions/account"
	"agentcontroller/shared/app/wiring"
	"agentcontroller/shared/httpapi"
)

func main() { wiring.Lambda(httpapi.Serve(account.Routes())) }
