package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"agentcontroller/shared/platform/ssmkey"
	"agentcontroller/shared/settings"
)

// healthWait is as long as API Gateway waits for a function.
const healthWait = 30 * time.Second

// override is either of sam's two spellings of a parameter and its value.
var override = regexp.MustCompile(`(?:ParameterKey=(\w+),ParameterValue|(\w+))=("[^"]*"|'[^']*'|(?:\\ |\S)*)`)

// parameters reads those that the arguments set. The others keep their values, which only the stack knows.
func (d deployment) parameters() map[string]string {
	_, text, _ := strings.Cut(strings.Join(d.args, " "), "--parameter-overrides")
	given := map[string]string{}
	for _, match := range override.FindAllStringSubmatch(text, -1) {
		given[cmp.Or(match[1], match[2])] = strings.ReplaceAll(strings.Trim(match[3], `"'`), `\ `, " ")
	}
	return given
}

// checkParameters finds what CloudFormation would take, and the functions then refuse or be harmed by.
func (d deployment) checkParameters(ctx context.Context) error {
	given, environ := d.parameters(), []string{"AWS_LAMBDA_FUNCTION_NAME=any"}
	for _, setting := range settings.All() {
		// A shell and sam each have their own ways with the quotes in JSON, and the line ends in PEM.
		if value := given[setting.Parameter]; !strings.ContainsAny(value, `{[\`) && !strings.HasPrefix(value, "-") {
			environ = append(environ, setting.Name+"="+value)
		}
	}
	parsed, err := settings.Parse(environ)
	if err = cmp.Or(err, parsed.CheckProduction()); err != nil {
		return fmt.Errorf("the functions would not start with these parameters: %w", err)
	}
	if table := given["ExistingTableName"]; table != "" {
		return ssmkey.Require(ctx, d.aws, table)
	}
	return nil
}

// checkHealth finds settings that are wrong together, over which CloudFormation does not roll back.
func checkHealth(ctx context.Context, outputs map[string]string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, outputs["GatewayUrl"]+"/health", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: healthWait}).Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
		err = fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	return fmt.Errorf("the stack is deployed, but the gateway does not work: %w. Look for \"cannot start\" in the log group %s, and deploy again with the parameter corrected", err, outputs["LogGroupName"])
}
