package account

import (
	"context"
	"net/http"

	"agentcontroller/shared/feature/privacy"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

func privacyRoutes() []api.Route {
	return []api.Route{
		{
			Pattern: "GET /v1/account/export", Summary: "Read a page of all that is held on the account",
			Caller: api.Owner, Scopes: api.Scope(account.Admin), Rate: ratelimit.UserRead,
			Query: map[string]string{"cursor": "The last page's nextCursor."}, Handler: api.Handle(exportAccount),
		},
		{
			Pattern:  "POST /v1/account/deletion",
			Summary:  "Delete the account, for good",
			Caller:   api.Owner,
			Scopes:   api.Scope(account.Admin),
			Rate:     ratelimit.UserWrite,
			Statuses: []int{http.StatusAccepted},
			Handler:  api.Handle(deleteAccount),
		},
	}
}

func exportAccount(ctx context.Context, call *api.Call, _ api.NoBody) (privacy.Export, error) {
	return call.App.Privacy.Export(ctx, call.Caller.Actor, call.Query("cursor"))
}

type deletionRequest struct {
	AccountID wire.String `json:"accountId" doc:"The caller's own, as confirmation."`
}

type deletionReply struct {
	Deletion privacy.Deletion `json:"deletion"`
}

func deleteAccount(ctx context.Context, call *api.Call, in deletionRequest) (deletionReply, error) {
	deletion, err := call.App.Privacy.DeleteAccount(ctx, call.Caller.UserID, in.AccountID)
	return deletionReply{deletion}, err
}
