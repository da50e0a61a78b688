package rig

import (
	"context"
	"reflect"
	"sync"
	"testing"

	"github.com/aws/smithy-go/middleware"

	"agentcontroller/infra/stacktest"
	"agentcontroller/shared/app"
	"agentcontroller/shared/core"
	"agentcontroller/shared/logs"
	"agentcontroller/shared/platform/platformtest"
	"agentcontroller/shared/platform/ssmkey"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/settings"
)

// Roles holds each function of a world to what template.yaml gives it, since moto checks no permission.
type Roles struct {
	Data platformtest.Stack
	// check is the SDK's option that fails the test for a call which the function's role does not allow.
	check []func(*middleware.Stack) error
	// Refuse is how it fails.
	Refuse    func(format string, args ...any)
	functions map[string]*deployed
}

type deployed struct {
	role stacktest.Role
	// withheld names the fields of the settings that only other functions get.
	withheld []string
	// seal is the function's own, so that each must fetch the key for itself.
	seal *seal.Sealer
}

func newRoles(t *testing.T) *Roles {
	r := &Roles{Data: platformtest.NewStack(t), Refuse: t.Errorf, functions: map[string]*deployed{}}
	var reported sync.Map
	r.check = append(r.check, stacktest.Record(func(ctx context.Context, call stacktest.Call) {
		// A test's own calls, outside any function, are free.
		if name := logs.Function(ctx); name != "" && !r.functions[name].role.Allows(call) {
			if _, again := reported.LoadOrStore(name+call.Action, nil); !again {
				r.Refuse("the role of the %s function in template.yaml does not allow %s on %s", name, call.Action, call.Resource)
			}
		}
	}))
	checked := r.Data.Config.Copy()
	checked.APIOptions = r.check
	values := stacktest.Holding(r.Data)
	for _, setting := range settings.All() {
		values[setting.Parameter] = "given"
	}
	stack := stacktest.New(t, values)
	for name, function := range stack.Functions() {
		own := &deployed{role: stack.Role(name), seal: seal.New(ssmkey.ForTable(checked, r.Data.Table))}
		variables := function.Get("Environment.Variables").Map()
		for _, setting := range settings.All() {
			if setting.Parameter != "" && !variables[setting.Name].Exists() {
				own.withheld = append(own.withheld, setting.Field)
			}
		}
		r.functions[name] = own
	}
	return r
}

// Isolate copies the gateway for each invocation, since tests change it as they go.
func (w *World) Isolate(function string) *app.App {
	as := w.Roles.functions[function]
	return w.Rewired(func(own *core.Core) {
		for _, field := range as.withheld {
			reflect.ValueOf(&own.Settings).Elem().FieldByName(field).SetZero()
		}
		own.Seal = as.seal
	})
}
