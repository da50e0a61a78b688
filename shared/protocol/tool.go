package protocol

import "encoding/json"

// Limits on what a provider of tools may send.
const (
	MaxTools           = 5000
	MaxToolListBytes   = 16 << 20
	MaxToolResultBytes = 16 << 20
)

// Tool is the definition of one thing that an agent can call.
type Tool struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
	// ReadOnly is true only where the provider says so.
	ReadOnly bool `json:"readOnly,omitempty"`
	// RequiredScopes must all be among the account's.
	RequiredScopes []string `json:"requiredScopes,omitempty"`
	// Meta is MCP's _meta.
	Meta json.RawMessage `json:"meta,omitempty"`
}

// Bytes is the size of its texts.
func (t Tool) Bytes() int {
	return len(t.Name) + len(t.Title) + len(t.Description) + len(t.InputSchema) + len(t.Meta)
}

// Hash identifies a definition, whatever the order of its keys.
func (t Tool) Hash() string {
	var plain any
	_ = json.Unmarshal(encode(t), &plain) // we have just encoded it
	return short(encode(plain))
}

// ToolList is all that one account at a provider offers.
type ToolList struct {
	Tools []Tool `json:"tools"`
	// Account says who is signed in, and Scopes what they may do. Each is empty, and Scopes nil, where the provider does not tell.
	Account string   `json:"account,omitempty"`
	Scopes  []string `json:"scopes"`
}

// ToolResult is a tool's answer, in MCP's shape.
type ToolResult struct {
	Content           json.RawMessage `json:"content,omitempty"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
	Meta              json.RawMessage `json:"_meta,omitempty" doc:"Only for an app."`
}

// ToolSource is a provider that is defined on a machine. How it is started never leaves the machine.
type ToolSource struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Codes of a ToolError.
const (
	// ToolSignIn says that the provider wants a credential, or another one.
	ToolSignIn = "sign_in_required"
	// ToolScope says that the account lacks a scope.
	ToolScope = "insufficient_scope"
	// ToolChanged says that the definition is no longer the one that was granted.
	ToolChanged     = "tool_changed"
	ToolUnreachable = "provider_unreachable"
	ToolTimeout     = "provider_timeout"
	// ToolFailed is any other fault of the provider's.
	ToolFailed = "provider_error"
)

// ToolError says why there is no list or result. Its message holds no credential.
type ToolError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// MayHaveRun is true unless it is certain that the provider did not act.
	MayHaveRun bool `json:"mayHaveRun,omitempty"`
}

func (e *ToolError) Error() string { return e.Message }
