package rig

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

const (
	BillingSecret      = "BILLING_WEBHOOK_SECRET=secret-of-the-shop"
	BillingEnforced    = "BILLING_ENFORCED=on"
	BillingWebhookPath = "/v1/billing/webhook"
)

// Signing is the payment provider, about to send this body.
func (w *World) Signing(body string) Caller {
	timestamp := fmt.Sprint(w.Clock.Now().UnixMilli())
	mac := hmac.New(sha256.New, []byte("secret-of-the-shop"))
	mac.Write([]byte(timestamp + "." + body))
	return w.Nobody.With("x-billing-timestamp", timestamp).With("x-billing-signature", hex.EncodeToString(mac.Sum(nil)))
}

func (w *World) Bill(event Object) Reply {
	body := string(Must(json.Marshal(event)))
	return w.Signing(body).Post(BillingWebhookPath, body)
}
