package threads

import (
	"context"

	"agentcontroller/shared/feature/threads"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/wire"
)

type watchRequest struct {
	Visible *bool `json:"visible,omitempty" doc:"True while a person sees the thread, which holds back pushes about it for 30 s and needs the approve scope. False ends that."`
}

type watchReply struct {
	Watch threads.WatchView `json:"watch"`
}

func watch(ctx context.Context, call *api.Call, in watchRequest) (watchReply, error) {
	if in.Visible != nil && *in.Visible {
		// It holds back pushes, which an agent with the command line's token must not do.
		if err := call.Caller.Scopes.Require(account.Approve); err != nil {
			return watchReply{}, err
		}
	}
	view, err := call.App.Threads.Watch(ctx, call.Caller.UserID, call.Param("environmentId"), call.Param("threadId"), in.Visible)
	return watchReply{view}, err
}

type unwatchReply struct {
	Released bool `json:"released"`
}

func unwatch(ctx context.Context, call *api.Call, _ api.NoBody) (unwatchReply, error) {
	released, err := call.App.Threads.Unwatch(ctx, call.Caller.UserID, call.Param("environmentId"), call.Param("threadId"))
	return unwatchReply{released}, err
}

type feedTicketReply struct {
	Ticket    string    `json:"ticket"`
	ExpiresAt wire.Time `json:"expiresAt"`
	SocketURL string    `json:"socketUrl" doc:"Dial it with ?ticket= added, and send any message to subscribe."`
}

func ticket(ctx context.Context, call *api.Call, _ api.NoBody) (feedTicketReply, error) {
	issued, secret, err := call.App.Feeds.Ticket(ctx, call.Caller)
	return feedTicketReply{Ticket: secret, ExpiresAt: issued.ExpiresAt, SocketURL: call.SocketURL(feed.SocketPath)}, err
}

func stream(ctx context.Context, call *api.Call, _ api.NoBody) (api.Stream, error) {
	events, lastID, err := call.App.Feeds.Since(ctx, call.Caller, call.Request.Header.Get("Last-Event-ID"), api.Continuing(ctx))
	return api.NewStream(ctx, events, lastID), err
}
