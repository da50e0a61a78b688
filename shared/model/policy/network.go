package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Network is how far a caller's address is trusted. Empty means that no networks are configured.
type Network string

// The network locations.
const (
	Trusted        Network = "trusted"
	Untrusted      Network = "untrusted"
	BlockedNetwork Network = "blocked"
)

// Addresses is a set of IP addresses.
type Addresses []netip.Prefix

// UnmarshalText reads a comma list of addresses, CIDR ranges, "loopback" and "*".
func (a *Addresses) UnmarshalText(text []byte) error {
	expanded := strings.NewReplacer("loopback", "127.0.0.0/8,::1", "*", "0.0.0.0/0,::/0").Replace(strings.ToLower(string(text)))
	for _, entry := range strings.Fields(strings.ReplaceAll(expanded, ",", " ")) {
		prefix, err := netip.ParsePrefix(entry)
		if addr, addrErr := netip.ParseAddr(entry); addrErr == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is not an IP address, a CIDR range, loopback or *", entry)
		}
		*a = append(*a, prefix)
	}
	return nil
}

// Contains reports whether addr is in the set.
func (a Addresses) Contains(addr netip.Addr) bool {
	return slices.ContainsFunc(a, func(p netip.Prefix) bool { return p.Contains(addr.Unmap().WithZone("")) })
}

// Locate classifies addr, taking the set as the trusted networks.
func (a Addresses) Locate(addr netip.Addr) Network {
	switch {
	case len(a) == 0:
		return ""
	case a.Contains(addr):
		return Trusted
	default:
		return Untrusted
	}
}
