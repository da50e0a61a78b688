// Package outbound calls URLs that users supply, without letting them reach the gateway's own network.
package outbound

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	maxURLBytes = 2048
	maxDrained  = 16 << 10
)

// ErrPrivate refuses an address that is not on the public internet.
var ErrPrivate = errors.New("is a private address, which needs ALLOW_PRIVATE_URLS=1 on the gateway")

// notPublic adds to what netip knows: shared, reserved and benchmark ranges, and IPv6 ranges that wrap an IPv4 address.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b::/32"), netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

func public(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Network is how names are resolved, and which of the answers may be dialled.
type Network struct {
	// Resolver is nil for the system's.
	Resolver *net.Resolver
	Allows   func(netip.AddrPort) bool
}

// Internet is the public internet, or with allowPrivate every network.
func Internet(allowPrivate bool) Network {
	return Network{Allows: func(target netip.AddrPort) bool { return allowPrivate || public(target.Addr()) }}
}

// NewClient is a client on the Internet.
func NewClient(allowPrivate bool) *http.Client { return Internet(allowPrivate).Client() }

// Client checks each address as it is dialled, so that a name cannot change its answer after a check.
// It follows no redirect, and uses no proxy, which would dial unchecked. A request's context must bound it.
func (n Network) Client() *http.Client {
	dialer := net.Dialer{Resolver: n.Resolver, Control: func(_, address string, _ syscall.RawConn) error {
		if target, _ := netip.ParseAddrPort(address); !n.Allows(target) {
			return ErrPrivate
		}
		return nil
	}}
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConns: 32, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10,
		},
	}
}

// Parse tidies a URL, and refuses at once one that plainly cannot be called. Its errors follow the field's name.
func Parse(text string, allowPrivate bool) (*url.URL, error) {
	if len(text) > maxURLBytes {
		return nil, fmt.Errorf("is over the limit of %d bytes", maxURLBytes)
	}
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.Fragment != "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.New("must be an https:// address with no user name or fragment")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	address, _ := netip.ParseAddr(parsed.Hostname())
	switch {
	case allowPrivate:
	case parsed.Hostname() == "localhost", address.IsValid() && !public(address):
		return nil, ErrPrivate
	case parsed.Scheme != "https":
		return nil, errors.New("must start with https://")
	}
	return parsed, nil
}

// Answer is all that is kept of a response. Its body is never shown to whoever chose the URL.
type Answer struct {
	Status     int
	RetryAfter time.Duration
}

// AnswerOf reads a response and closes it.
func AnswerOf(response *http.Response, now time.Time) Answer {
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained) // only so that the connection can be used again
	answer := Answer{Status: response.StatusCode}
	wait := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 32); err == nil {
		answer.RetryAfter = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(wait); err == nil {
		answer.RetryAfter = until.Sub(now)
	}
	return answer
}
