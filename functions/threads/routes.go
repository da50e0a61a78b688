// Package threads is the function for threads: their life, their output, what blocks them, and live events.
package threads

import (
	"context"

	"agentcontroller/shared/account"
	"agentcontroller/shared/app"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/ratelimit"
)

const threadPath = "/v1/t3/environments/{environmentId}/threads/{threadId}"

// Routes declares the function's routes.
func Routes() []api.Route {
	read := api.Scope(account.Read)
	return []api.Route{
		{
			Pattern: "POST " + threadPath + "/watch", Summary: "Get a thread's text in progress on the event socket, for 90 s",
			Caller: api.Owner, Scopes: read, Rate: ratelimit.UserRead, Handler: api.Handle(watch),
		},
	}
}

type watchRequest struct {
	Visible *bool `json:"visible,omitempty" doc:"True while a person sees the thread, which holds back pushes about it for 30 s. False ends that."`
}

type watchReply struct {
	Watch app.WatchView `json:"watch"`
}

func watch(ctx context.Context, call *api.Call, in watchRequest) (watchReply, error) {
	view, err := call.App.Watch(ctx, call.Caller.UserID, call.Param("environmentId"), call.Param("threadId"), in.Visible)
	return watchReply{view}, err
}
