package main

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/jonboulle/clockwork"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/functions/push"
	"agentcontroller/functions/relay"
	"agentcontroller/functions/retention"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/tools"
	"agentcontroller/functions/transcribe"
	"agentcontroller/functions/work"
	"agentcontroller/infra/catalog"
	"agentcontroller/infra/stacktest"
	"agentcontroller/shared/app"
	"agentcontroller/shared/app/boot"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/settings"
)

// The stand-ins keep their state in files of the working folder:
//   - "status" is the stack's, followed by those that it is about to have. With no file, there is no stack.
//   - sam fails to deploy while "broken" is there.
//   - A function fails to start while "unwell" names it.

// samStandIn notes each call.
const samStandIn = `#!/bin/sh
echo "$* ($GOFLAGS)" >> calls
[ "$1" = deploy ] || exit 0
case $(cat status 2>/dev/null) in
CREATE_COMPLETE) ! [ -e broken ] ;;
'' | REVIEW_IN_PROGRESS)
  if [ -e broken ]; then printf ROLLBACK_COMPLETE > status; exit 1; fi
  printf CREATE_COMPLETE > status ;;
*) exit 1 ;;
esac
`

func write(t *testing.T, file, text string) {
	assert.NoError(t, os.WriteFile(file, []byte(text), 0o600))
}

func read(file string) string {
	text, _ := os.ReadFile(file)
	return string(text)
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// front routes as API Gateway does.
func front(t *testing.T) http.HandlerFunc {
	functions := httpapi.NewRouter[string]()
	for _, function := range catalog.HTTP() {
		for _, route := range function.Routes {
			functions.Add(route.Pattern, function.Name)
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name, found := functions.Find(r)
		assert.True(t, found, r.URL)
		if read("unwell") == name {
			w.WriteHeader(http.StatusInternalServerError)
		} else if r.URL.Path != "/health" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

// cloudFormation stands in because moto can neither deploy our template nor roll a stack back.
func cloudFormation(t *testing.T, stack stacktest.Stack, gatewayURL string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		action := r.FormValue("Action")
		status, later, moves := strings.Cut(read("status"), " ")
		var result string
		switch {
		case status == "":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(
				w,
				"<ErrorResponse><Error><Type>Sender</Type><Code>ValidationError</Code><Message>Stack with id desk does not exist</Message></Error></ErrorResponse>",
			)
			return
		case action == "DeleteStack":
			write(t, "deleted", status)
			write(t, "status", "DELETE_IN_PROGRESS "+read("afterDeletion"))
		case action == "DescribeStacks":
			if moves {
				write(t, "status", later)
			}
			if status == "CREATE_COMPLETE" {
				result = outputsOf(stack, gatewayURL)
			}
			result = fmt.Sprintf("<Stacks><member><StackStatus>%s</StackStatus>%s</member></Stacks>", status, result)
		case action == "ListStackResources":
			result = resourcesOf(stack, r.FormValue("NextToken") != "")
		default:
			assert.Fail(t, "an unknown action", action)
		}
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, result)
	}
}

func outputsOf(stack stacktest.Stack, gatewayURL string) (list string) {
	for key, output := range stack.Outputs {
		value := output.Get("Value").Str
		if key == "GatewayUrl" {
			value = gatewayURL
		}
		list += fmt.Sprintf("<member><OutputKey>%s</OutputKey><OutputValue>%s</OutputValue></member>", key, value)
	}
	return "<Outputs>" + list + "</Outputs>"
}

// resourcesOf gives two pages.
func resourcesOf(stack stacktest.Stack, secondPage bool) (list string) {
	ids := slices.Sorted(maps.Keys(stack.Resources))
	page, next := ids[:len(ids)/2], "<NextToken>more</NextToken>"
	if secondPage {
		page, next = ids[len(ids)/2:], ""
	}
	for _, id := range page {
		list += fmt.Sprintf(
			"<member><LogicalResourceId>%[1]s</LogicalResourceId><PhysicalResourceId>desk-%[1]s</PhysicalResourceId><ResourceType>%[2]s</ResourceType></member>",
			id,
			stack.Resources[id].Get("Type").Str,
		)
	}
	return "<StackResourceSummaries>" + list + "</StackResourceSummaries>" + next
}

// lambdaService invokes the real handlers. Like Lambda, it reports a function's failure with a 200.
func lambdaService(t *testing.T, gateway *app.App) http.HandlerFunc {
	handlers := map[string]any{
		"push": push.Handler(gateway), "relay": relay.Handler(gateway), "retention": retention.Handler(gateway), "tick": tick.Handler(gateway),
		"tools": tools.Handler(gateway), "transcribe": transcribe.Handler(gateway), "work": work.Handler(gateway),
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/2015-03-31/functions/desk-"), "Function/invocations"))
		if read("unwell") == name {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			fmt.Fprint(w, `{"errorType":"Runtime.ExitError"}`)
			return
		}
		event, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		reply, err := lambda.NewHandler(handlers[name]).Invoke(r.Context(), event)
		assert.NoError(t, err, name)
		_, _ = w.Write(reply)
	}
}

func gatewayOn(t *testing.T, data platformtest.Stack) *app.App {
	loaded, err := settings.Load(data.Environ())
	require.NoError(t, err)
	gateway, err := boot.OnAWS(t.Context(), boot.Base{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}, data.Config)
	require.NoError(t, err)
	return gateway
}
