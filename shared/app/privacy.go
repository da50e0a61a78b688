package app

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/billing"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

// MediaSettings is what an owner's media is subject to.
type MediaSettings struct {
	Privacy account.Privacy `json:"privacy"`
	Storage struct {
		Files        int    `json:"files"`
		UsedBytes    int64  `json:"usedBytes"`
		LimitBytes   uint64 `json:"limitBytes"`
		MaxFileBytes uint   `json:"maxFileBytes"`
		MaxSide      uint   `json:"maxImageDimension"`
		MaxPixels    uint   `json:"maxImagePixels"`
		MaxSeconds   uint   `json:"maxAudioSeconds"`
	} `json:"storage"`
	Transcription MediaProvider `json:"transcription"`
	Vision        MediaProvider `json:"vision"`
}

// MediaProvider is who is given a file, to turn it into text.
type MediaProvider struct {
	Provider  wire.String `json:"provider"`
	Available bool        `json:"available"`
	Reason    wire.String `json:"reason" doc:"What the operator must set, or that the plan lacks it."`
}

func (a *App) mediaUsage(ctx context.Context, userID string) (media.Usage, error) {
	usage, _, err := table.Find[media.Usage](ctx, a.Table, media.Usage{UserID: userID}.Key())
	return usage, err
}

// MediaSettings reads an account's retention, with the limits and providers that a client should know before it records.
func (a *App) MediaSettings(ctx context.Context, userID string) (MediaSettings, error) {
	days, err := a.retention(ctx, userID)
	if err != nil {
		return MediaSettings{}, err
	}
	usage, err := a.mediaUsage(ctx, userID)
	if err != nil {
		return MediaSettings{}, err
	}
	refusal, offPlan := fault.As(a.checkPlan(ctx, userID, billing.Entitlements.CheckMediaPrompts))
	provider := func(name, unusable string) MediaProvider {
		if offPlan {
			unusable = refusal.Message
		}
		return MediaProvider{Provider: wire.String(name), Available: unusable == "", Reason: wire.String(unusable)}
	}
	out := MediaSettings{Privacy: account.Privacy{MediaRetentionDays: days}, Transcription: provider(a.Transcriber.Name, a.Transcriber.Unusable), Vision: provider(a.Describer.Name, a.Describer.Unusable)}
	storage := &out.Storage
	limits := a.Settings.Media
	storage.Files = usage.Files
	storage.UsedBytes = usage.Bytes
	storage.LimitBytes = limits.MaxOwnerMediaBytes
	storage.MaxFileBytes = limits.MaxMediaBytes
	storage.MaxSide = limits.MaxImageDimension
	storage.MaxPixels = limits.MaxImagePixels
	storage.MaxSeconds = limits.MaxAudioSeconds
	return out, nil
}

// SetRetention applies to later uploads. With null they are kept.
func (a *App) SetRetention(ctx context.Context, by audit.Actor, days wire.Patch[*int]) error {
	if !days.Set || (days.Value != nil && (*days.Value < 1 || *days.Value > account.MaxRetentionDays)) {
		return fault.Field("mediaRetentionDays", "must be from 1 to %d, or null to keep media", account.MaxRetentionDays)
	}
	if err := a.checkPlan(ctx, by.UserID, func(plan billing.Entitlements) error { return plan.CheckRetention(days.Value) }); err != nil {
		return err
	}
	return a.update(ctx, func(tx *table.Tx, now wire.Time) error {
		owner, err := readUser(ctx, tx, by.UserID)
		owner.Privacy.MediaRetentionDays = days.Value
		tx.Put(owner, audit.New(by, "privacy.updated", by.UserID, map[string]any{"mediaRetentionDays": days.Value}, now))
		return err
	})
}
