package protocol

import "encoding/json"

// The methods of a machine's tools. Each names a source that the machine has announced, and cannot define one.
const (
	MethodListTools = "tools.list"
	MethodCallTool  = "tools.call"
	// MethodReadApp gives the page that a tool names. It can read no other resource.
	MethodReadApp = "tools.app"
)

const (
	// MaxToolSources keeps a Workspace within one frame.
	MaxToolSources = 32
	// ToolPartBytes keeps a part, once encoded, within one table item.
	ToolPartBytes = 192 << 10
	// MaxToolParts holds the largest list or result, and the JSON around it.
	MaxToolParts = (MaxToolResultBytes+MaxToolListBytes)/ToolPartBytes + 1
)

// ToolRequest asks for a list, a call or a page. Every request with one ID gets the same ToolReply.
type ToolRequest struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	// Part counts from 0. A later one never starts anything.
	Part int `json:"part,omitempty"`

	Name string `json:"name,omitempty"`
	// Hash and Account are those that were granted. The call is refused if either differs now.
	Hash      string          `json:"hash,omitempty"`
	Account   string          `json:"account,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// ToolReply has one of its fields.
type ToolReply struct {
	List   *ToolList   `json:"list,omitempty"`
	Result *ToolResult `json:"result,omitempty"`
	App    string      `json:"app,omitempty"`
	Error  *ToolError  `json:"error,omitempty"`
}

// ToolPart is a piece of an encoded ToolReply.
type ToolPart struct {
	Data []byte `json:"data"`
	More bool   `json:"more,omitempty"`
}

// Encode returns what its parts add up to.
func (r ToolReply) Encode() []byte { return encode(r) }
