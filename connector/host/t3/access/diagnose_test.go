package access

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"agentcontroller/shared/protocol"
)

// Calling T3 stopped closes its cards.
func TestOnlyAClosedPortOfThisMachineMeansThatT3HasStopped(t *testing.T) {
	for ip, want := range map[string]string{"127.0.0.1": protocol.HealthStopped, "::1": protocol.HealthStopped, "192.0.2.7": protocol.HealthError} {
		health, _ := Diagnose(&net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip)}, Err: syscall.ECONNREFUSED})
		assert.Equal(t, want, health, ip)
	}
}
