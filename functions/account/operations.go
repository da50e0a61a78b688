package account

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/health"
	"agentcontroller/shared/feature/hosting"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/insight"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

func operationsRoutes() []api.Route {
	reading := func(scope account.Scope, pattern, summary string, handler api.Handler) api.Route {
		return api.Route{Pattern: pattern, Summary: summary, Caller: api.Owner, Scopes: api.Scope(scope), Rate: ratelimit.UserRead, Handler: handler}
	}
	return []api.Route{
		reading(account.Read, "GET /v1/observability/summary", "Sum up the account's devices, machines, commands and media", api.Handle(getSummary)),
		reading(account.Read, "GET /v1/observability/alerts", "List what needs attention", api.Handle(getAlerts)),
		reading(account.Read, "GET /v1/observability/beta-readiness", "Hold the account's use against the targets of a beta", api.Handle(getReadiness)),
		reading(account.Read, "GET /v1/background/liveness", "See whether the minute timer runs", api.Handle(getLiveness)),
		reading(account.Read, "GET /v1/support/diagnostics", "Get the redacted support bundle", api.Handle(getBundle)),
		reading(
			account.Admin,
			"GET /v1/settings/remote-access",
			"See how the gateway can be reached (the operator's account only)",
			api.Handle(getRemoteAccess),
		),
		{
			Pattern: "POST /v1/settings/remote-access/serve", Summary: "Turn tailscale serve on or off (the operator's account only)",
			Caller: api.Owner, Scopes: api.Scope(account.Admin), Rate: ratelimit.UserWrite, Handler: api.Handle(shareWithTailnet),
		},
	}
}

type summaryReply struct {
	Summary      insight.Summary      `json:"summary"`
	Alerts       []insight.Alert      `json:"alerts"`
	AlertSummary insight.AlertSummary `json:"alertSummary"`
}

func getSummary(ctx context.Context, call *api.Call, _ api.NoBody) (summaryReply, error) {
	summary, err := call.App.Health.Observe(ctx, call.Caller.UserID)
	alerts := summary.Alerts(call.App.Settings.Alerts)
	return summaryReply{summary, alerts, insight.SumAlerts(alerts)}, err
}

type alertList struct {
	GeneratedAt wire.Time            `json:"generatedAt"`
	Complete    bool                 `json:"complete" doc:"As in the summary."`
	Alerts      []insight.Alert      `json:"alerts"`
	Summary     insight.AlertSummary `json:"summary"`
}

func getAlerts(ctx context.Context, call *api.Call, in api.NoBody) (alertList, error) {
	all, err := getSummary(ctx, call, in)
	return alertList{all.Summary.GeneratedAt, all.Summary.Complete, all.Alerts, all.AlertSummary}, err
}

func getReadiness(ctx context.Context, call *api.Call, _ api.NoBody) (insight.BetaReadiness, error) {
	summary, err := call.App.Health.Observe(ctx, call.Caller.UserID)
	return summary.Readiness(), err
}

type livenessReply struct {
	ScheduledWorker insight.Liveness `json:"scheduledWorker"`
	ObservedAt      wire.Time        `json:"observedAt"`
}

func getLiveness(ctx context.Context, call *api.Call, _ api.NoBody) (livenessReply, error) {
	liveness, err := call.App.Health.Liveness(ctx)
	return livenessReply{liveness, call.App.Now()}, err
}

func getBundle(ctx context.Context, call *api.Call, _ api.NoBody) (health.SupportBundle, error) {
	return call.App.Health.SupportBundle(ctx, call.Caller.UserID)
}

type remoteAccessReply struct {
	RemoteAccess hosting.RemoteAccess `json:"remoteAccess"`
}

func getRemoteAccess(ctx context.Context, call *api.Call, _ api.NoBody) (remoteAccessReply, error) {
	access, err := call.App.Hosting.RemoteAccess(ctx, call.Caller.UserID)
	return remoteAccessReply{access}, err
}

type shareRequest struct {
	Enabled *bool `json:"enabled"`
}

func shareWithTailnet(ctx context.Context, call *api.Call, in shareRequest) (remoteAccessReply, error) {
	if in.Enabled == nil {
		return remoteAccessReply{}, fault.Field("enabled", "must be true or false")
	}
	access, err := call.App.Hosting.ShareWithTailnet(ctx, call.Caller.Actor, *in.Enabled)
	return remoteAccessReply{access}, err
}
