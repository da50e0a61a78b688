package connector

import (
	"errors"

	"agentcontroller/connector/host/local"
	"agentcontroller/connector/terminals"
)

// TerminalSocket is where the connector of this folder last listened for terminals. One that has ended refuses a connection at once.
func (f Folder) TerminalSocket() (string, error) {
	runtime, err := f.Runtime()
	if err == nil && runtime.TerminalSocket == "" {
		err = errors.New("no connector is running on " + string(f))
	}
	return runtime.TerminalSocket, err
}

// serveTerminals opens that socket. Without it, their sessions are still watched.
func (x *dispatcher) serveTerminals(threads *local.Host) {
	listener, err := x.listen(terminals.SocketName)
	if err != nil {
		x.Log.Warn("Requests in terminals cannot be answered from elsewhere.", "error", err)
		return
	}
	x.status.runtime.TerminalSocket = listener.Addr().String()
	x.running.Go(func() { terminals.Serve(x.life, listener, threads) })
}
