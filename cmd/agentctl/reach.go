package main

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/vapid"
	"agentcontroller/shared/settings"
)

// reachFlags say where the gateway listens, and how other machines get to it.
type reachFlags struct {
	addr, publicURL string
	tlsCert, tlsKey string
	lan, tailscale  bool
}

func (f *reachFlags) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&f.addr, "addr", "", "the address to listen on (default HOST and PORT, or 127.0.0.1:3996)")
	command.Flags().BoolVar(&f.lan, "lan", false, "let phones on this network in, over plain HTTP")
	command.Flags().StringVar(&f.publicURL, "public-url", "", "the address of a tunnel or proxy on this machine that leads here (default PUBLIC_BASE_URL)")
	command.Flags().BoolVar(&f.tailscale, "tailscale", false, "let your tailnet in over HTTPS, with tailscale serve")
	command.Flags().StringVar(&f.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM file")
	command.Flags().StringVar(&f.tlsKey, "tls-key", "", "the PEM file of its private key")
	command.MarkFlagsMutuallyExclusive("public-url", "tailscale")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	command.MarkFlagsMutuallyExclusive("tls-cert", "tailscale")
	command.MarkFlagsMutuallyExclusive("tls-cert", "lan")
}

// check tidies the flags, before anything is opened.
func (f *reachFlags) check() (err error) {
	f.addr = strings.TrimSpace(f.addr)
	if f.lan && httpapi.IsLoopbackHost(f.addr) {
		return misuse("--lan cannot listen on %s, which only this machine reaches. Give just a port, as in --addr :3996", f.addr)
	}
	if f.publicURL == "" {
		return nil
	}
	if f.publicURL, err = cleanURL("--public-url", f.publicURL); err != nil {
		return err
	}
	if _, host, _ := strings.Cut(f.publicURL, "://"); strings.ContainsAny(host, "/@") {
		return misuse("--public-url takes no path or user: the gateway needs a host name of its own")
	}
	f.publicURL = settings.WithoutUsualPort(f.publicURL)
	return nil
}

func (f *reachFlags) listenAddr(s settings.Settings) string {
	if f.lan {
		s.Host = ""
	}
	return cmp.Or(f.addr, net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))))
}

// reach gives the gateway its addresses for other machines. It must come before serve.
func (h *host) reach(ctx context.Context, f reachFlags) (err error) {
	s := &h.gateway.Settings
	listening := h.listener.Addr().(*net.TCPAddr).AddrPort()
	s.Host = listening.Addr().Unmap().String()
	s.Port = listening.Port()
	s.LocalURL = h.url
	if f.tlsCert != "" {
		return h.encrypt(ctx, f)
	}
	if f.lan {
		if s.LANURL, err = lanURL(listening); err != nil {
			return err
		}
	}
	h.unshare(ctx) // what a crash left behind
	s.Tailscale = f.tailscale
	if f.tailscale {
		f.publicURL, err = h.share(ctx)
	}
	if f.publicURL == "" || err != nil {
		return err
	}
	s.PublicBaseURL = settings.URL(f.publicURL)
	h.gateway.Notify.Pusher.Subject = vapid.Subject(s.PushSubject, f.publicURL)
	if len(s.TrustedProxies) == 0 {
		s.TrustedProxies = append(s.TrustedProxies, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	}
	// A tunnel that only forwards bytes lets anyone pass for a local caller.
	if s.EnableDevTokens {
		s.EnableDevTokens = false
		note("Development tokens are off, since a tunnel leads here.")
	}
	return nil
}

// encrypt puts HTTPS on the listener. This machine's own programs may not know the certificate or its name, so they get a plain port on loopback.
func (h *host) encrypt(ctx context.Context, f reachFlags) error {
	s := &h.gateway.Settings
	certificate, err := loadCertificate(f.tlsCert, f.tlsKey, h.gateway.Log)
	address := cmp.Or(f.publicURL, string(s.PublicBaseURL))
	if err == nil && address == "" {
		address, err = certificate.url(h.listener.Addr())
	}
	if err != nil {
		return err
	} else if !strings.HasPrefix(address, "https://") {
		return misuse("with --tls-cert, the gateway's address must start with https://, and %s does not", address)
	}
	if h.loopback, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	if httpapi.IsLoopbackHost(h.listener.Addr().String()) && httpapi.ReachOf(address) != httpapi.Loopback {
		note("Only this machine reaches %s. For others, listen on every address, as with --addr :443", h.listener.Addr())
	}
	h.listener = certificate.listen(h.listener)
	h.url = localURL(h.loopback.Addr().String())
	s.PublicBaseURL = settings.URL(address)
	s.RequireTLS = true
	h.gateway.Notify.Pusher.Subject = vapid.Subject(s.PushSubject, address)
	h.unshare(ctx)
	return nil
}

func (h *host) sayAddresses() {
	s := h.gateway.Settings
	say("The gateway is at %s", h.url)
	if s.LANURL != "" {
		say("On this network it is at %s", s.LANURL)
	}
	if s.Tailscale {
		say("In your tailnet it is at %s", s.PublicBaseURL)
	} else if s.PublicBaseURL != "" {
		say("From elsewhere it is at %s", s.PublicBaseURL)
	}
	if shared := s.SharedURL(); strings.HasPrefix(shared, "http:") && httpapi.ReachOf(shared) != httpapi.Loopback {
		say("That is plain HTTP: others on the network can read it, and browsers allow no push or microphone.\n" +
			"For HTTPS, use --tailscale, or --public-url with a tunnel.")
	}
}
