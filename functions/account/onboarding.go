package account

import (
	"context"

	"agentcontroller/shared/app"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

func getOnboarding(ctx context.Context, call *api.Call, _ api.NoBody) (app.OnboardingProgress, error) {
	return call.App.Onboarding(ctx, call.Caller.UserID)
}

func putOnboarding(ctx context.Context, call *api.Call, in account.OnboardingPatch) (app.OnboardingProgress, error) {
	return call.App.SaveOnboarding(ctx, call.Caller.UserID, in)
}
