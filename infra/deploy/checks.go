package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/ssmkey"
	"agentcontroller/shared/settings"
)

// healthWait is as long as API Gateway waits for a function.
const healthWait = 30 * time.Second

// checkParameters finds what CloudFormation would take, and the functions then refuse or be harmed by.
func (d deployment) checkParameters(ctx context.Context) error {
	if err := d.parameters.checkNames("template.yaml"); err != nil {
		return err
	}
	environ := []string{"AWS_LAMBDA_FUNCTION_NAME=any"}
	for _, setting := range settings.All() {
		environ = append(environ, setting.Name+"="+d.parameters[setting.Parameter])
	}
	parsed, err := settings.Parse(environ)
	if err = cmp.Or(err, parsed.CheckProduction()); err != nil {
		return fmt.Errorf("the functions would not start with these parameters: %w", err)
	}
	if table := d.parameters["ExistingTableName"]; table != "" {
		return ssmkey.Require(ctx, d.aws, table)
	}
	return nil
}

// checkHealth finds settings that are wrong together, over which CloudFormation does not roll back.
// Each function has its own settings, so each is asked: one that has started refuses a call with no credential.
func checkHealth(ctx context.Context, outputs map[string]string) error {
	err := expectStatus(ctx, outputs["GatewayUrl"], "GET /health", http.StatusOK)
	for _, function := range catalog.HTTP() {
		if err != nil {
			break
		}
		guarded := slices.IndexFunc(function.Routes, func(route httpapi.Route) bool { return route.Caller == httpapi.Owner })
		err = expectStatus(ctx, outputs["GatewayUrl"], function.Routes[guarded].Pattern, http.StatusUnauthorized)
	}
	if err != nil {
		return fmt.Errorf("the stack is deployed, but the gateway does not work: %w. Look for \"cannot start\" in the log group %s, and deploy again with the parameter corrected", err, outputs["LogGroupName"])
	}
	return nil
}

func expectStatus(ctx context.Context, gatewayURL, pattern string, status int) error {
	method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(pattern), " ")
	request, err := http.NewRequestWithContext(ctx, method, gatewayURL+path, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: healthWait}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		return fmt.Errorf("%s %s answered %s", method, request.URL, response.Status)
	}
	return nil
}
