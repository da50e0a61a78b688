package protocol

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// MCP Apps is the extension of MCP by which a tool brings a page that shows its result.
const (
	AppExtension = "io.modelcontextprotocol/ui"
	AppMediaType = "text/html;profile=mcp-app"
	// MaxAppBytes bounds a page together with its call, as encoded, so that one reply holds them.
	MaxAppBytes = 4 << 20
	maxAppURI   = 2048
)

// Who may call a tool.
const (
	ForModel = "model"
	ForApp   = "app"
)

// AppURI names the tool's page, if it has one. Early servers use a flat key.
func (t Tool) AppURI() string {
	uri := cmp.Or(gjson.GetBytes(t.Meta, "ui.resourceUri").Str, gjson.GetBytes(t.Meta, "ui/resourceUri").Str)
	if !strings.HasPrefix(uri, "ui://") || len(uri) > maxAppURI {
		return ""
	}
	return uri
}

// VisibleTo reports whether a tool is for the model, or for an app. By default it is for both.
func (t Tool) VisibleTo(caller string) bool {
	listed := gjson.GetBytes(t.Meta, "ui.visibility")
	return !listed.IsArray() || slices.ContainsFunc(listed.Array(), func(one gjson.Result) bool { return one.Str == caller })
}
