package access

import (
	"errors"
	"net"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// refusedHere reports that nothing listens on a port of this machine. A T3 on another
// machine may be running behind a broken network, with its agents still waiting.
func refusedHere(err error) bool {
	dialing, _ := errors.AsType[*net.OpError](err)
	if dialing == nil || dialing.Op != "dial" || dialing.Timeout() {
		return false
	}
	address, _ := dialing.Addr.(*net.TCPAddr)
	return address != nil && address.IP.IsLoopback()
}

// Diagnose says, in plain words, why T3 cannot be used.
func Diagnose(err error) (health, detail string) {
	detail = host.Sentence(err)
	switch {
	case errors.Is(err, ErrNeedsPairing), errors.Is(err, ErrUnauthorized):
		return protocol.HealthAuthFailed, detail
	case errors.Is(err, ErrNotRunning), refusedHere(err):
		return protocol.HealthStopped, "T3 Code is not running. Start it on the machine."
	case errors.Is(err, ErrIncompatible):
		return protocol.HealthIncompatible, detail
	default:
		return protocol.HealthError, detail
	}
}
