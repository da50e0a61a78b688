package rig

import (
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/stretchr/testify/require"

	"agentcontroller/functions/push"
	"agentcontroller/functions/relay"
	"agentcontroller/functions/retention"
	"agentcontroller/functions/tick"
	"agentcontroller/functions/tools"
	"agentcontroller/functions/transcribe"
	"agentcontroller/functions/work"
	"agentcontroller/infra/catalog"
	"agentcontroller/shared/httpapi"
)

func (w *World) InvokeInProcess(function string, event []byte) []byte {
	handlers := map[string]any{"relay": relay.Handler(w.Gateway), "work": work.Handler(w.Gateway), "tick": tick.Handler(w.Gateway)}
	handlers["push"] = push.Handler(w.Gateway)
	handlers["transcribe"] = transcribe.Handler(w.Gateway)
	handlers["retention"] = retention.Handler(w.Gateway)
	handlers["tools"] = tools.Handler(w.Gateway)
	for _, function := range catalog.HTTP() {
		handlers[function.Name] = httpapi.Serve(function.Routes)(w.Gateway)
	}
	out, err := lambda.NewHandler(handlers[function]).Invoke(w.T.Context(), event)
	require.NoError(w.T, err, function)
	return out
}
