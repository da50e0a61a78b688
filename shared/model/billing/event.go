package billing

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const (
	// tolerance is how far the sender's clock may be from ours.
	tolerance = 5 * time.Minute
	// receiptLife outlasts a payment provider's retries.
	receiptLife = 90 * 24 * time.Hour
)

// Signature is a webhook call's two headers.
type Signature struct{ Timestamp, Digest string }

func (s Signature) sentAt() wire.Time {
	millis, _ := strconv.ParseInt(strings.TrimSpace(s.Timestamp), 10, 64) // nonsense is 1970, which is too old
	return wire.At(time.UnixMilli(millis))
}

func (s Signature) digest() string { return strings.ToLower(strings.TrimSpace(s.Digest)) }

// Check refuses a call that the secret's holder did not make in the last minutes.
func (s Signature) Check(secret, body string, now wire.Time) error {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(strings.TrimSpace(s.Timestamp) + "." + body))
	switch {
	case secret == "":
		return fault.New(fault.Unavailable, "billing_not_configured", "This gateway takes no billing events. Set BILLING_WEBHOOK_SECRET.")
	case s.Timestamp == "" || s.Digest == "":
		return fault.New(fault.Unauthenticated, "credential_required", "This route needs the headers x-billing-timestamp and x-billing-signature.")
	case now.Since(s.sentAt()).Abs() > tolerance:
		return fault.New(fault.Unauthenticated, "invalid_signature", "x-billing-timestamp must be within 5 minutes of now, in milliseconds since 1970.")
	case !hmac.Equal([]byte(s.digest()), []byte(hex.EncodeToString(mac.Sum(nil)))):
		return fault.New(
			fault.Unauthenticated,
			"invalid_signature",
			"x-billing-signature must be the HMAC-SHA256, in hex, of the timestamp, a dot and the body.",
		)
	}
	return nil
}

// Terms is a subscription as an event gives it.
type Terms struct {
	Tier             string      `json:"tier,omitempty" doc:"free (the default), starter, pro, team or enterprise"`
	Status           string      `json:"status,omitempty" doc:"active (the default), trialing, past_due or canceled"`
	Provider         wire.String `json:"provider,omitempty"`
	ExternalID       wire.String `json:"externalId,omitempty"`
	CurrentPeriodEnd any         `json:"currentPeriodEnd,omitempty" doc:"ISO 8601, or seconds or milliseconds since 1970."`
}

// Event replaces an account's subscription. The terms are flat, or under subscription.
type Event struct {
	UserID     wire.String `json:"userId" doc:"The account's id, local name, verified address, or subject at the identity provider."`
	EventID    string      `json:"eventId,omitempty" doc:"An event with this id is applied once. The signature by default."`
	OccurredAt any         `json:"occurredAt,omitempty" doc:"As currentPeriodEnd. An event older than the last is ignored. x-billing-timestamp by default."`
	Terms
	Subscription *Terms `json:"subscription,omitempty"`
}

// Change is what the event asks for an account, with the receipt that marks it as seen.
func (e Event) Change(userID string, signed Signature, now wire.Time) (Account, Receipt, error) {
	terms := cmp.Or(e.Subscription, &e.Terms)
	tier := strings.ToLower(strings.TrimSpace(terms.Tier))
	status := strings.ToLower(strings.TrimSpace(terms.Status))
	periodEnd, err := readTime("currentPeriodEnd", terms.CurrentPeriodEnd)
	if err != nil {
		return Account{}, Receipt{}, err
	}
	occurredAt, err := readTime("occurredAt", e.OccurredAt)
	next := Account{UserID: userID, EventAt: cmp.Or(occurredAt, signed.sentAt()), Subscription: Subscription{
		Tier: cmp.Or(
			tier,
			Free,
		),
		Status:           cmp.Or(status, Active),
		Provider:         terms.Provider,
		ExternalID:       terms.ExternalID,
		CurrentPeriodEnd: periodEnd,
		UpdatedAt:        now,
	}}
	switch _, known := findPlan(next.Tier); {
	case tier == "" && status == "":
		err = fault.Field("tier", "or status is required")
	case !known:
		err = fault.Field("tier", "is %.40q, and must be free, starter, pro, team or enterprise", tier)
	case !slices.Contains([]string{Active, Trialing, PastDue, Canceled}, next.Status):
		err = fault.Field("status", "is %.40q, and must be active, trialing, past_due or canceled", status)
	case next.EventAt.Since(now) > tolerance:
		err = fault.Field("occurredAt", "is in the future, which would shut out every event until then")
	}
	receipt := Receipt{UserID: userID, Hash: ident.Hash(cmp.Or(strings.TrimSpace(e.EventID), signed.digest())), SeenAt: now}
	if err != nil {
		return next, receipt, err
	}
	if err := wire.Limit("provider", string(terms.Provider), wire.MaxLabel); err != nil {
		return next, receipt, err
	}
	return next, receipt, wire.Limit("externalId", string(terms.ExternalID), wire.MaxID)
}

func readTime(field string, value any) (wire.Time, error) {
	// Seconds stay below this until the year 5138, and milliseconds have been above it since 1973.
	const secondsBelow = 1e11
	switch value := value.(type) {
	case nil:
		return wire.Time{}, nil
	case float64:
		if value < secondsBelow {
			value *= 1000
		}
		if value > 0 && value < secondsBelow*1000 {
			return wire.At(time.UnixMilli(int64(value))), nil
		}
	case string:
		if strings.TrimSpace(value) == "" {
			return wire.Time{}, nil
		}
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			if at, err := time.Parse(layout, strings.TrimSpace(value)); err == nil && at.Year() < 9999 && at.Year() > 0 {
				return wire.At(at), nil
			}
		}
	}
	return wire.Time{}, fault.Field(field, "must be an ISO 8601 time, or seconds or milliseconds since 1970")
}

// Receipt marks an event as applied.
type Receipt struct {
	UserID string    `json:"userId"`
	Hash   string    `json:"hash"`
	SeenAt wire.Time `json:"seenAt"`
}

// Key implements table.Record.
func (r Receipt) Key() table.Key {
	return table.Key{Partition: r.UserID, Sort: "billingevent#" + r.Hash}
}

// Expiry implements table.Expiring.
func (r Receipt) Expiry() time.Time { return r.SeenAt.Add(receiptLife) }
