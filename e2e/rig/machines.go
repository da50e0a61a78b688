package rig

import (
	"github.com/stretchr/testify/require"

	"agentcontroller/connector"
)

func EnvironmentPath(id string) string { return "/v1/t3/environments/" + id }

func (l *Laptop) Path() string { return EnvironmentPath(l.ID) }

// AddEnvironment enrols a connector that never dials.
func (c Caller) AddEnvironment(label string) string {
	code := c.Post("/v1/t3/connect-sessions", Object{"label": label}).Is(201).Text("code")
	return c.Post("/v1/connectors/enroll", Object{"code": code, "protocolVersion": 2}).Is(201).Text("environment.id")
}

func (c Caller) RotationCode(connectorID string) string {
	return c.Post("/v1/connectors/"+connectorID+"/rotation-sessions", nil).Is(201).Text("code")
}

func (c Caller) OnlyConnector(field string) string {
	return c.Get("/v1/connectors").Is(200).Text("connectors.0." + field)
}

func (l *Laptop) Saved() connector.State {
	state, err := l.Options.Folder.Load()
	require.NoError(l.T, err)
	return state
}
