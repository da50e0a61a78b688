package local

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"agentcontroller/shared/core"
	"agentcontroller/shared/wire"
)

// discoveryProbe is what a board broadcasts.
const discoveryProbe = "AGENTCTL?"

// Beacon tells a board where the gateway is.
type Beacon struct {
	Service string `json:"service"`
	Name    string `json:"name"`
	BaseURL string `json:"baseUrl"`
	Port    uint16 `json:"port"`
}

// AnswerDiscovery answers probes that arrive at host until ctx ends. Only
// the empty host hears broadcasts. Boards work without it, so a failure is a warning.
func (s *Server) AnswerDiscovery(ctx context.Context, host, baseURL string, port uint16) {
	settings := s.gateway.Settings
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", net.JoinHostPort(host, strconv.Itoa(int(settings.DiscoveryPort))))
	if err != nil {
		s.gateway.Log.WarnContext(ctx, "Boards cannot discover this gateway. Give them its address, or free DISCOVERY_PORT.", "error", err)
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	answer, _ := wire.Encode(Beacon{Service: core.Service, Name: s.gateway.Name(), BaseURL: baseURL, Port: port}) // text and a number
	probe := make([]byte, 64)
	for {
		// Another error is about one packet: Windows reports an oversized one, and an answer that bounced.
		size, from, err := conn.(*net.UDPConn).ReadFromUDPAddrPort(probe)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil && strings.TrimSpace(string(probe[:size])) == discoveryProbe && neighbour(from.Addr()) {
			_, _ = conn.WriteTo(answer, net.UDPAddrFromAddrPort(from)) // the board asks again
		}
	}
}

// neighbour keeps the gateway from being found from the internet, or used to flood a forged address there.
func neighbour(addr netip.Addr) bool {
	return addr.IsPrivate() || addr.IsLoopback()
}
