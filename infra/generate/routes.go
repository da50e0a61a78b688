package main

import (
	"fmt"
	"strings"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

// shortPaths abbreviates the two prefixes that docs/reference/api.md defines.
var shortPaths = strings.NewReplacer(
	"/v1/t3/environments/{environmentId}/threads/{threadId}", "{thread}",
	"/v1/t3/environments/{environmentId}", "{machine}",
)

func routeTables() (out string) {
	for _, function := range catalog.HTTP() {
		out += "\n## " + capitalised(function.Name) + "\n\n| Route | Does | Caller |\n|---|---|---|\n"
		for _, route := range function.Routes {
			summary := route.Summary
			if route.Paged {
				summary += " (paged)"
			}
			out += fmt.Sprintf("| `%s` | %s | %s |\n", shortPaths.Replace(route.Pattern), summary, caller(route))
		}
	}
	return out + "\n"
}

func capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func caller(route httpapi.Route) string {
	if len(route.Scopes) == 0 {
		return string(route.Caller)
	}
	if len(route.Scopes) == len(account.AllScopes()) {
		return "any scope"
	}
	var scopes []string
	for _, scope := range route.Scopes {
		scopes = append(scopes, "`"+string(scope)+"`")
	}
	return strings.Join(scopes, " or ")
}
