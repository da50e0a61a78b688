package part

import (
	"encoding/json"

	"agentcontroller/shared/protocol"
)

// AppView is an app's identity, which is pinned when it is published.
type AppView struct {
	InvocationID   string `json:"invocationId" doc:"The call whose result it shows."`
	Service        string `json:"service"`
	ConnectionID   string `json:"connectionId"`
	ConnectionName string `json:"connectionName"`
	Tool           string `json:"tool"`
	ToolVersion    string `json:"toolVersion" doc:"The hash of that tool's definition."`
	ResourceURI    string `json:"resourceUri"`
}

// App is the page of a tool that has run.
type App struct {
	AppView
	// Identity is the connection's.
	Identity int `json:"identity"`
}

// AppContent is all that a frame needs, so that it shows with neither the machine nor the provider.
type AppContent struct {
	HTML      string              `json:"html"`
	Arguments json.RawMessage     `json:"arguments"`
	Result    protocol.ToolResult `json:"result"`
}
