package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/tools"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/wire"
)

// settleCard answers a tool approval or a connection intent.
func (f *approveFlags) settleCard(ctx context.Context, item core.InboxItem) error {
	if f.forSession || len(f.answers) > 0 {
		return misuse("this takes neither --for-session nor --answer")
	}
	var path string
	var completion tools.Completion
	var err error
	switch intent := "/v1/connection-intents/" + item.ID; {
	case item.Kind == tool.ApprovalCard && item.Truncated && !f.decline:
		return errors.New("only the start of its arguments is shown. Answer the older ones first")
	case item.Kind == tool.ApprovalCard:
		path = "/v1/tool-approvals/" + item.ID + map[bool]string{true: "/reject", false: "/approve"}[f.decline]
	case f.decline:
		path = intent + "/decline"
	case item.Intent.Purpose == tool.ForModel:
		path = intent + "/complete"
	default:
		path = intent + "/complete"
		completion.ConnectionID, err = f.onlyConnection(ctx, intent)
	}
	var reply json.RawMessage
	if err == nil {
		err = f.call(ctx, http.MethodPost, path, completion, &reply)
	}
	if err == nil && f.asJSON {
		return printJSON(reply)
	} else if err == nil {
		say("Recorded.")
	}
	return err
}

// onlyConnection leaves every choice to the console.
func (f *approveFlags) onlyConnection(ctx context.Context, intent string) (wire.String, error) {
	var options tools.SetupOptions
	if err := f.call(ctx, http.MethodGet, intent+"/setup-options", nil, &options); err != nil {
		return "", err
	}
	if len(options.ExistingConnections) != 1 {
		return "", fmt.Errorf("%s has %d connections. Make or choose one on its card, in the console's inbox", options.Intent.ServiceName, len(options.ExistingConnections))
	}
	only := options.ExistingConnections[0]
	note("Granting %s to this %s.", oneLine(only.Name), options.Scope)
	return wire.String(only.ID), nil
}
