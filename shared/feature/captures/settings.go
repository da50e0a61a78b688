package captures

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/accounts"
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

// Usage is how much an account has stored.
func (f *Feature) Usage(ctx context.Context, userID string) (media.Usage, error) {
	usage, _, err := table.Find[media.Usage](ctx, f.Table, media.Usage{UserID: userID}.Key())
	return usage, err
}

// MediaSettings reads an account's retention, with the limits and providers that a client should know before it records.
func (f *Feature) MediaSettings(ctx context.Context, userID string) (MediaSettings, error) {
	days, err := f.retention(ctx, userID)
	if err != nil {
		return MediaSettings{}, err
	}
	usage, err := f.Usage(ctx, userID)
	if err != nil {
		return MediaSettings{}, err
	}
	refusal, offPlan := fault.As(f.accounts.CheckPlan(ctx, userID, billing.Entitlements.CheckMediaPrompts))
	provider := func(name, unusable string) MediaProvider {
		if offPlan {
			unusable = refusal.Message
		}
		return MediaProvider{Provider: wire.String(name), Available: unusable == "", Reason: wire.String(unusable)}
	}
	out := MediaSettings{
		Privacy:       account.Privacy{MediaRetentionDays: days},
		Transcription: provider(f.Transcriber.Name, f.Transcriber.Unusable),
		Vision:        provider(f.Describer.Name, f.Describer.Unusable),
	}
	storage := &out.Storage
	limits := f.Settings.Media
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
func (f *Feature) SetRetention(ctx context.Context, by audit.Actor, days wire.Patch[*int]) error {
	if !days.Set || (days.Value != nil && (*days.Value < 1 || *days.Value > account.MaxRetentionDays)) {
		return fault.Field("mediaRetentionDays", "must be from 1 to %d, or null to keep media", account.MaxRetentionDays)
	}
	if err := f.accounts.CheckPlan(ctx, by.UserID, func(plan billing.Entitlements) error { return plan.CheckRetention(days.Value) }); err != nil {
		return err
	}
	return f.Update(ctx, func(tx *table.Tx, now wire.Time) error {
		owner, err := accounts.ReadUser(ctx, tx, by.UserID)
		owner.Privacy.MediaRetentionDays = days.Value
		tx.Put(owner, audit.New(by, "privacy.updated", by.UserID, map[string]any{"mediaRetentionDays": days.Value}, now))
		return err
	})
}
