package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/e2e/rig"
	"agentcontroller/shared/feature/accounts"
	"agentcontroller/shared/logs"
)

func TestACallBeyondAFunctionsRoleIsCaught(t *testing.T) {
	rig.AWSOnly(t)
	w := rig.PrepareWorld(t)
	var refused []string
	w.Roles.Refuse = func(_ string, args ...any) { refused = append(refused, args[0].(string)+" "+args[1].(string)) }
	as := func(function string) context.Context { return logs.WithFunction(t.Context(), function) }

	require.NoError(t, w.Gateway.Health.Tick(as("tick")))
	require.NoError(t, w.Gateway.Blobs.Put(as("media"), "some/file", nil))
	rig.Must(w.Isolate("fleet").Seal.Key(as("fleet"), "test"))
	require.Empty(t, refused)

	rig.Must(w.Gateway.Blobs.SignGet(as("push"), "some/file", "text/plain", rig.Patience))
	rig.Must(w.Isolate("relay").Seal.Key(as("relay"), "test"))
	create := accounts.TokenOperation{Action: "create"}
	create.Scopes = []string{"read"}
	rig.Must(w.Gateway.Accounts.OperateTokens(as("tick"), create))
	assert.Subset(t, refused, []string{"push s3:GetObject", "relay ssm:GetParameter", "tick dynamodb:GetItem", "tick dynamodb:PutItem"})
	assert.Equal(t, []string{rig.FactoryToken, ""}, []string{w.Isolate("fleet").Settings.FactoryToken, w.Isolate("devices").Settings.FactoryToken})
}
