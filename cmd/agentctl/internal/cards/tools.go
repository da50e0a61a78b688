package cards

// Tool calls and connection requests, which the gateway settles itself.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"agentcontroller/cmd/agentctl/internal/apiclient"
	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/core"
	"agentcontroller/shared/feature/tools"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/wire"
)

func (a Answer) settleToolCall(ctx context.Context, gateway *apiclient.Client, item core.InboxItem) (Result, error) {
	if err := a.checkYesOrNo(); err != nil {
		return Result{}, err
	}
	if item.Truncated && !a.Decline {
		return Result{}, errors.New("only the start of its arguments is shown. Answer the older ones first")
	}
	return postVerdict(ctx, gateway, "/v1/tool-approvals/"+item.ID+a.verb(), tools.Completion{})
}

func (a Answer) settleConnectionRequest(ctx context.Context, gateway *apiclient.Client, item core.InboxItem) (Result, error) {
	if err := a.checkYesOrNo(); err != nil {
		return Result{}, err
	}
	path := "/v1/connection-intents/" + item.ID
	if a.Decline {
		return postVerdict(ctx, gateway, path+"/decline", tools.Completion{})
	}
	if item.Intent.Purpose == tool.ForModel {
		return postVerdict(ctx, gateway, path+"/complete", tools.Completion{})
	}
	connectionID, err := onlyConnection(ctx, gateway, path)
	if err != nil {
		return Result{}, err
	}
	return postVerdict(ctx, gateway, path+"/complete", tools.Completion{ConnectionID: connectionID})
}

func (a Answer) checkYesOrNo() error {
	if a.ForSession || len(a.Texts) > 0 {
		return cli.Misuse("this takes neither --for-session nor --answer")
	}
	return nil
}

// onlyConnection leaves every choice to the console.
func onlyConnection(ctx context.Context, gateway *apiclient.Client, requestPath string) (wire.String, error) {
	var options tools.SetupOptions
	if err := gateway.Call(ctx, http.MethodGet, requestPath+"/setup-options", nil, &options); err != nil {
		return "", err
	}
	if count := len(options.ExistingConnections); count != 1 {
		return "", fmt.Errorf("%s has %d connections. Make or choose one on its card, in the console's inbox", options.Intent.ServiceName, count)
	}
	only := options.ExistingConnections[0]
	cli.Note("Granting %s to this %s.", cli.OneLine(only.Name), options.Scope)
	return wire.String(only.ID), nil
}

func postVerdict(ctx context.Context, gateway *apiclient.Client, path string, completion tools.Completion) (Result, error) {
	var reply json.RawMessage
	if err := gateway.Call(ctx, http.MethodPost, path, completion, &reply); err != nil {
		return Result{}, err
	}
	return Result{Reply: reply, Outcome: "Recorded."}, nil
}
