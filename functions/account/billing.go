package account

import (
	"context"

	"agentcontroller/shared/feature/plans"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/ratelimit"
)

func billingRoutes() []api.Route {
	return []api.Route{
		{Pattern: "GET /v1/billing/plans", Summary: "List the plans", Caller: api.Public, Handler: api.Handle(listPlans)},
		{
			Pattern: "GET /v1/billing/subscription", Summary: "Read the account's plan, and how much of it is used",
			Caller: api.Owner, Scopes: api.Scope(account.Read), Rate: ratelimit.UserRead, Handler: api.Handle(getSubscription),
		},
		{
			Pattern: "POST /v1/billing/webhook", Summary: "Replace an account's subscription, as the payment provider",
			Caller: api.Signature, Rate: ratelimit.BillingWebhook, Handler: api.Handle(applyBillingEvent),
		},
	}
}

type planList struct {
	Plans []billing.Plan `json:"plans"`
}

func listPlans(context.Context, *api.Call, api.NoBody) (planList, error) {
	return planList{billing.Plans()}, nil
}

func getSubscription(ctx context.Context, call *api.Call, _ api.NoBody) (plans.PlanStanding, error) {
	return call.App.Plans.Subscription(ctx, call.Caller.UserID)
}

func applyBillingEvent(ctx context.Context, call *api.Call, in billing.Event) (plans.BillingOutcome, error) {
	return call.App.Plans.ApplyBillingEvent(ctx, in, call.Signature())
}
