package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agentcontroller/shared/settings"
)

var forwardingHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Cf-Connecting-Ip", "Tailscale-User-Login",
}

// Peer is where a request comes from.
type Peer struct {
	Addr netip.Addr
	TLS  bool
	// Local is true for a program on this machine. Tunnels arrive from loopback
	// too, but under another Host or with a forwarding header.
	Local bool
	// Edge is true for a request that came through our CloudFront distribution.
	Edge bool
}

func findPeer(r *http.Request, s settings.Settings) Peer {
	addr, _ := netip.ParseAddr(r.RemoteAddr) // the zero address is in no network
	peer := Peer{Addr: addr.Unmap(), TLS: s.Lambda}
	peer.Local = peer.Addr.IsLoopback() && IsLoopbackHost(r.Host) &&
		!slices.ContainsFunc(forwardingHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	if !s.TrustedProxies.Contains(peer.Addr) {
		return peer
	}
	peer.TLS = peer.TLS || strings.EqualFold(strings.TrimSpace(r.Header.Get("X-Forwarded-Proto")), "https")
	// Each proxy appends its own peer. Left of the first stranger, anything may be forged.
	for _, hop := range slices.Backward(strings.Fields(strings.ReplaceAll(r.Header.Get("X-Forwarded-For"), ",", " "))) {
		addr, _ = netip.ParseAddr(hop)
		peer.Addr = addr.Unmap()
		if !s.TrustedProxies.Contains(peer.Addr) {
			break
		}
	}
	return peer
}

// rateActor counts an IPv6 /64 as one, since one host commonly has all of it.
func (p Peer) rateActor() string {
	if network, err := p.Addr.Prefix(64); err == nil {
		return network.String()
	}
	return p.Addr.String()
}

// IsLoopbackHost reports whether a Host header names this machine.
func IsLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || (err == nil && addr.IsLoopback())
}
