package account

import (
	"context"

	"agentcontroller/shared/feature/onboarding"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
)

func getOnboarding(ctx context.Context, call *api.Call, _ api.NoBody) (onboarding.OnboardingProgress, error) {
	return call.App.Onboarding.Get(ctx, call.Caller.UserID)
}

func putOnboarding(ctx context.Context, call *api.Call, in account.OnboardingPatch) (onboarding.OnboardingProgress, error) {
	return call.App.Onboarding.Save(ctx, call.Caller.UserID, in)
}
