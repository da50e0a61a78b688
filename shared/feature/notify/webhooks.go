package notify

import (
	"cmp"
	"context"
	"errors"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/clients/webhook"
	"agentcontroller/shared/core"
	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/audit"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/seal"
	"agentcontroller/shared/wire"
)

// Webhook is a webhook as the API shows it.
type Webhook struct {
	notification.Standing
	Label string      `json:"label"`
	URL   wire.String `json:"url" doc:"Null when the key that sealed it is lost."`
}

func (f *Feature) webhookView(ctx context.Context, userID string, target notification.Target) (Webhook, error) {
	var endpoint webhook.Endpoint
	if err := f.openTarget(ctx, userID, target, &endpoint); err != nil && !errors.Is(err, seal.ErrUnreadable) {
		return Webhook{}, err
	}
	return Webhook{Standing: target.Standing, Label: target.Label, URL: wire.String(endpoint.URL)}, nil
}

// IssuedWebhook is a new webhook with its secret, which is shown only this once.
type IssuedWebhook struct {
	Webhook Webhook `json:"webhook"`
	Secret  string  `json:"secret"`
}

// CreateWebhook sends every later notification to a URL.
func (f *Feature) CreateWebhook(ctx context.Context, by audit.Actor, address, label string) (issued IssuedWebhook, err error) {
	parsed, err := outbound.Parse(address, bool(f.Settings.AllowPrivateURLs))
	if err != nil {
		return issued, fault.Field("url", "%v", err)
	}
	if err := wire.Limit("label", label, wire.MaxLabel); err != nil {
		return issued, err
	}
	endpoint := webhook.NewEndpoint(parsed.String())
	now := f.Now()
	target := notification.Target{
		Standing: notification.Standing{ID: ident.New("hook"), CreatedAt: now, UpdatedAt: now},
		Channel:  notification.Webhook, Label: cmp.Or(label, parsed.Hostname()),
	}
	if target.Sealed, err = f.sealTarget(ctx, by.UserID, endpoint); err != nil {
		return issued, err
	}
	issued = IssuedWebhook{Webhook: Webhook{Standing: target.Standing, Label: target.Label, URL: wire.String(endpoint.URL)}, Secret: endpoint.Secret()}
	err = core.CreateOnce(ctx, f.Core, by, &issued, func(tx *table.Tx, now wire.Time) error {
		audience, err := readAudience(ctx, tx, by.UserID)
		if landed := audience.Find(notification.Webhook, target.ID) != nil; landed || err != nil {
			return err
		}
		err = audience.Add(target)
		tx.Put(audience, audit.New(by, "webhook.created", target.ID, nil, now))
		return err
	})
	return issued, err
}

// Webhooks lists the live ones, newest first.
func (f *Feature) Webhooks(ctx context.Context, userID string) ([]Webhook, error) {
	audience, err := readAudience(ctx, f.Table, userID)
	views := []Webhook{}
	for _, target := range audience.Live(notification.Webhook) {
		view, err := f.webhookView(ctx, userID, target)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, err
}

// DeleteWebhook ends a webhook, and its retries.
func (f *Feature) DeleteWebhook(ctx context.Context, by audit.Actor, id string) (_ Webhook, duplicate bool, _ error) {
	target, duplicate, err := f.revokeTarget(ctx, by, notification.Webhook, id)
	if err != nil {
		return Webhook{}, false, err
	}
	view, err := f.webhookView(ctx, by.UserID, target)
	return view, duplicate, err
}

// WebhookDeliveries lists what became of one webhook's messages.
func (f *Feature) WebhookDeliveries(ctx context.Context, userID, id string, page core.PageRequest) (core.Page[notification.DeliveryView], error) {
	if audience, err := readAudience(ctx, f.Table, userID); audience.Find(notification.Webhook, id) == nil {
		if err != nil {
			return core.Page[notification.DeliveryView]{}, err
		}
		return core.Page[notification.DeliveryView]{}, fault.Missing("webhook")
	}
	return f.deliveries(ctx, notification.WebhookDeliveries(userID, id), page)
}
