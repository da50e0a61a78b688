package environments

import (
	"context"
	"fmt"
	"net/http"

	"mvdan.cc/sh/v3/syntax"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

// minResumeKey keeps a secret from being guessed by someone who has read its salt.
const minResumeKey = 26

func rotationRoutes() []api.Route {
	created := []int{http.StatusCreated}
	return []api.Route{
		{
			Pattern: "POST /v1/connectors/{connectorId}/rotation-sessions", Summary: "Get a code that replaces a connector's secret",
			Caller: api.Owner, Scopes: api.Scope(account.Admin), Rate: ratelimit.UserWrite, Statuses: created, Handler: api.Create(inviteRotation),
		},
		{
			Pattern: "POST /v1/connectors/{connectorId}/rotate", Summary: "Spend a rotation code and get this connector's next secret",
			Details: rotateDetails,
			Caller:  api.Connector, Rate: ratelimit.ConnectRedeem, Statuses: created, Handler: api.Handle(rotate),
		},
	}
}

func inviteRotation(ctx context.Context, call *api.Call, _ api.NoBody) (out inviteReply, err error) {
	out.GatewayURL = call.BaseURL()
	server, err := syntax.Quote(out.GatewayURL, syntax.LangPOSIX)
	if err != nil {
		return out, err
	}
	out.Session, out.Code, err = call.App.Machines.InviteRotation(ctx, call.Caller.Actor, call.Param("connectorId"))
	out.Command = fmt.Sprintf("agentctl rotate --server %s --code %s --yes", server, out.Code)
	return out, err
}

type rotateRequest struct {
	Code      wire.String `json:"code"`
	ResumeKey wire.String `json:"resumeKey,omitempty" doc:"26 to 200 random characters. With it, a repeat of this request gets the same secret."`
}

func rotate(ctx context.Context, call *api.Call, in rotateRequest) (machines.Rotated, error) {
	code, err := in.Code.Required("code", wire.MaxLabel)
	switch {
	case call.Param("connectorId") != call.Caller.Connector.ID:
		return machines.Rotated{}, fault.New(fault.Forbidden, "connector_mismatch", "A connector can rotate only its own secret.")
	case err != nil:
		return machines.Rotated{}, err
	}
	if err := checkResumeKey(in.ResumeKey); err != nil {
		return machines.Rotated{}, err
	}
	return call.App.Machines.Rotate(ctx, call.Caller, code, string(in.ResumeKey))
}

func checkResumeKey(key wire.String) error {
	if key != "" && (len(key) < minResumeKey || len(key) > wire.MaxLabel) {
		return fault.Field("resumeKey", "must have %d to %d characters", minResumeKey, wire.MaxLabel)
	}
	return nil
}
