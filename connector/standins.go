package connector

import (
	"net"

	"agentcontroller/connector/agents"
	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/jobs"
)

// StandIns takes the place of the machine's programs and sockets, which cannot run in virtual time. What is nil is real.
type StandIns struct {
	Keepers local.Keepers
	Agents  agent.StandIn
	Jobs    jobs.StandIn
	Listen  func(socketName string) (net.Listener, error)
}

func (x *dispatcher) listen(socketName string) (net.Listener, error) {
	if x.StandIns.Listen != nil {
		return x.StandIns.Listen(socketName)
	}
	return agents.Listen(x.life, string(x.Folder), socketName)
}
