// Command lambda is the entry point of the account function.
package main

import (
	"agentcontroller/functions/account"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
)

func main() { boot.Lambda(httpapi.Serve(account.Routes())) }
