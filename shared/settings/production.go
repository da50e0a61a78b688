package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// minSecretLength is what a guess over the network cannot reach.
const minSecretLength = 16

// Production is true of a gateway that serves strangers. A mistyped mode counts, since that is the safe side.
func (s Settings) Production() bool {
	return s.Lambda || !strings.EqualFold(s.DeploymentMode, "self-hosted")
}

// CheckProduction names every setting with which a gateway must not serve strangers.
func (s Settings) CheckProduction() error {
	var faults []string
	refuse := func(unsafe bool, format string, args ...any) {
		if unsafe {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	// On Lambda every request comes over HTTPS, and names its own address.
	plain := !strings.HasPrefix(string(s.PublicBaseURL), "https://")
	refuse(plain && (!s.Lambda || s.PublicBaseURL != ""), "PUBLIC_BASE_URL must be an https:// address")
	refuse(!s.Lambda && !bool(s.RequireTLS), "REQUIRE_TLS must be on")
	refuse(bool(s.EnableDevTokens), "ENABLE_DEV_TOKENS must be off")
	refuse(bool(s.AllowPrivateURLs) && slices.Contains(s.AllowedEmails, "*"), "ALLOW_PRIVATE_URLS must be off while anyone can sign up")
	refuse(slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Bits() == 0 }), "TRUSTED_PROXIES must name the proxy, not every address")
	for name, secret := range map[string]string{
		"FACTORY_TOKEN": s.FactoryToken, "BILLING_WEBHOOK_SECRET": s.BillingWebhookSecret, "MEDIA_SIGNING_KEY": s.MediaSigningKey,
		"FIRMWARE_DOWNLOAD_SIGNING_KEY": s.FirmwareLinkKey, "EDGE_SECRET": s.EdgeSecret,
	} {
		refuse(secret != "" && len(secret) < minSecretLength, "%s must have at least %d characters", name, minSecretLength)
	}
	if len(faults) == 0 || !s.Production() {
		return nil
	}
	slices.Sort(faults)
	return errors.New("these settings are not safe with DEPLOYMENT_MODE=" + s.DeploymentMode + ":\n  " + strings.Join(faults, "\n  "))
}
