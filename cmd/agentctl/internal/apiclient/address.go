package apiclient

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"agentcontroller/cmd/agentctl/internal/cli"
	"agentcontroller/shared/httpapi"
)

// CleanURL takes an address as people type it.
func CleanURL(flag, typed string) (string, error) {
	address, err := url.Parse(strings.TrimRight(strings.TrimSpace(typed), "/"))
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") || cmp.Or(address.RawQuery, address.Fragment) != "" {
		return "", cli.Misuse("%s must be an http:// or https:// address, not %q", flag, typed)
	}
	address.Host = strings.ToLower(address.Host)
	return address.String(), nil
}

// CheckServer refuses an address that would carry a credential in the clear over a network.
func CheckServer(typed string, allowHTTP bool) (string, error) {
	server, err := CleanURL("--server", typed)
	if err != nil {
		return "", err
	}
	switch address, _ := url.Parse(server); {
	case address.Scheme == "https" || httpapi.IsLoopbackHost(address.Host):
		return server, nil
	case !isPrivate(address.Hostname()):
		return "", cli.Misuse("%s is a public address, so it must start with https://", server)
	case !allowHTTP:
		return "", cli.Misuse("%s is not encrypted. Use https://, or add --allow-http if you trust the network", server)
	default:
		return server, nil
	}
}

func isPrivate(host string) bool {
	tailnet := netip.MustParsePrefix("100.64.0.0/10")
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsPrivate() || addr.IsLinkLocalUnicast() || tailnet.Contains(addr)
	}
	suffix := host[strings.LastIndex(host, ".")+1:]
	return suffix == host || suffix == "local" || suffix == "lan" || suffix == "internal" || strings.HasSuffix(host, ".ts.net")
}
