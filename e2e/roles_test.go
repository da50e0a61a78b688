package e2e

import (
	"context"
	"reflect"
	"sync"
	"testing"

	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/infra/stacktest"
	"agentcontroller/shared/app"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/ssmkey"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/settings"
)

// roles holds each function of a world to what template.yaml gives it, since moto checks no permission.
type roles struct {
	data platformtest.Stack
	// check is the SDK's option that fails the test for a call which the function's role does not allow.
	check []func(*middleware.Stack) error
	// refuse is how it fails.
	refuse    func(format string, args ...any)
	functions map[string]*deployed
}

type deployed struct {
	role stacktest.Role
	// withheld names the fields of the settings that only other functions get.
	withheld []string
	// seal is the function's own, so that each must fetch the key for itself.
	seal *seal.Sealer
}

func newRoles(t *testing.T) *roles {
	r := &roles{data: platformtest.NewStack(t), refuse: t.Errorf, functions: map[string]*deployed{}}
	var reported sync.Map
	r.check = append(r.check, stacktest.Record(func(ctx context.Context, call stacktest.Call) {
		// A test's own calls, outside any function, are free.
		if name := logs.Function(ctx); name != "" && !r.functions[name].role.Allows(call) {
			if _, again := reported.LoadOrStore(name+call.Action, nil); !again {
				r.refuse("the role of the %s function in template.yaml does not allow %s on %s", name, call.Action, call.Resource)
			}
		}
	}))
	checked := r.data.Config.Copy()
	checked.APIOptions = r.check
	values := stacktest.Holding(r.data)
	for _, setting := range settings.All() {
		values[setting.Parameter] = "given"
	}
	stack := stacktest.New(t, values)
	for name, function := range stack.Functions() {
		own, variables := &deployed{role: stack.Role(name), seal: seal.New(ssmkey.ForTable(checked, r.data.Table))}, function.Get("Environment.Variables").Map()
		for _, setting := range settings.All() {
			if setting.Parameter != "" && !variables[setting.Name].Exists() {
				own.withheld = append(own.withheld, setting.Field)
			}
		}
		r.functions[name] = own
	}
	return r
}

// isolate copies the gateway for each invocation, since tests change it as they go.
func (w *world) isolate(function string) *app.App {
	as := w.roles.functions[function]
	return w.rewired(func(own *core.Core) {
		for _, field := range as.withheld {
			reflect.ValueOf(&own.Settings).Elem().FieldByName(field).SetZero()
		}
		own.Seal = as.seal
	})
}

func awsOnly(t *testing.T) {
	if !platformtest.OnAWS() {
		t.Skip("make test-aws runs this")
	}
}

func TestACallBeyondAFunctionsRoleIsCaught(t *testing.T) {
	awsOnly(t)
	w := prepareWorld(t)
	var refused []string
	w.roles.refuse = func(_ string, args ...any) { refused = append(refused, args[0].(string)+" "+args[1].(string)) }
	as := func(function string) context.Context { return logs.WithFunction(t.Context(), function) }

	require.NoError(t, w.gateway.Health.Tick(as("tick")))
	require.NoError(t, w.gateway.Blobs.Put(as("media"), "some/file", nil))
	must(w.isolate("fleet").Seal.Key(as("fleet"), "test"))
	require.Empty(t, refused)

	must(w.gateway.Blobs.SignGet(as("push"), "some/file", "text/plain", patience))
	must(w.isolate("relay").Seal.Key(as("relay"), "test"))
	create := accounts.TokenOperation{Action: "create"}
	create.Scopes = []string{"read"}
	must(w.gateway.Accounts.OperateTokens(as("tick"), create))
	assert.Subset(t, refused, []string{"push s3:GetObject", "relay ssm:GetParameter", "tick dynamodb:GetItem", "tick dynamodb:PutItem"})
	assert.Equal(t, []string{factoryToken, ""}, []string{w.isolate("fleet").Settings.FactoryToken, w.isolate("devices").Settings.FactoryToken})
}
