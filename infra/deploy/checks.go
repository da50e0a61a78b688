package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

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
	if err == nil {
		err = parsed.CheckProduction()
	}
	if err != nil {
		return fmt.Errorf("the functions would not start with these parameters: %w", err)
	}
	if table := d.parameters["ExistingTableName"]; table != "" {
		return ssmkey.Require(ctx, d.aws, table)
	}
	return nil
}

// checkHealth finds settings that are wrong together, over which CloudFormation does not roll back.
// Each function has its own settings, so each is asked.
func (d deployment) checkHealth(ctx context.Context, outputs map[string]string) error {
	err := probeHTTP(ctx, outputs["GatewayUrl"])
	if err == nil {
		err = d.probeOthers(ctx)
	}
	if err != nil {
		return fmt.Errorf(
			"the stack is deployed, but the gateway does not work: %w. Look for \"cannot start\" in the log group %s, and deploy again with the parameter corrected",
			err,
			outputs["LogGroupName"],
		)
	}
	return nil
}

// probeHTTP calls with no credential, which a function that has started refuses.
func probeHTTP(ctx context.Context, gatewayURL string) error {
	if err := expectStatus(ctx, gatewayURL, "GET /health", http.StatusOK); err != nil {
		return err
	}
	for _, function := range catalog.HTTP() {
		guarded := slices.IndexFunc(function.Routes, func(route httpapi.Route) bool { return route.Caller == httpapi.Owner })
		if err := expectStatus(ctx, gatewayURL, function.Routes[guarded].Pattern, http.StatusUnauthorized); err != nil {
			return err
		}
	}
	return nil
}

// probeOthers gives an empty event to the relay, the workers and the timer. Only the timer acts on it, with one more tick.
func (d deployment) probeOthers(ctx context.Context) error {
	functions, err := d.functions(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(functions)) {
		servesHTTP := slices.ContainsFunc(catalog.HTTP(), func(f catalog.Function) bool { return strings.EqualFold(id, f.Name+"Function") })
		if servesHTTP {
			continue
		}
		if err := d.invoke(ctx, functions[id]); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
	}
	return nil
}

func (d deployment) invoke(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, healthWait)
	defer cancel()
	reply, err := lambda.NewFromConfig(d.aws).Invoke(ctx, &lambda.InvokeInput{FunctionName: &name, Payload: []byte("{}")})
	if err != nil {
		return err
	}
	if reply.FunctionError != nil {
		return fmt.Errorf("it failed with %s", reply.Payload)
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
