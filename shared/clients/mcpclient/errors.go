package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"agentcontroller/shared/clients/outbound"
	"agentcontroller/shared/protocol"
)

// sdkCodes mark the SDK's own troubles, which it words as a server's errors, with the address in them.
var sdkCodes = []int64{-32003, -32004, -32005}

// explain never quotes the SDK or net/http, whose errors hold the address.
func (s *Session) explain(ctx context.Context, err error) *protocol.ToolError {
	if known, ok := errors.AsType[*protocol.ToolError](err); ok {
		return known
	}
	seen := s.wire.facts()
	code := protocol.ToolFailed
	message := "The server's reply broke off, or is not MCP over Streamable HTTP. Check the address."
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](seen.err)
	scope, lacksScope := missingScope(seen.challenges)
	switch {
	case lacksScope && seen.status >= http.StatusBadRequest:
		code = protocol.ToolScope
		message = fmt.Sprintf("The account lacks a scope that the server asks for: %.200s. Sign in again to give it.", s.secrets.Text(scope))
	case seen.status == http.StatusUnauthorized:
		code = protocol.ToolSignIn
		message = "The server wants a credential, or no longer takes this one (HTTP 401)."
	case seen.status == http.StatusForbidden && !seen.called:
		code = protocol.ToolSignIn
		message = "The server does not let this credential in (HTTP 403)."
	case tooLarge:
		message = fmt.Sprintf("The server's reply is over the limit of %d MiB.", maxReplyBytes>>20)
	case errors.Is(seen.err, errRepeat):
		message = "The server refused the call's headers. List its tools again, then repeat the call."
		seen.mayHaveRun = false
	case ctx.Err() != nil:
		code = protocol.ToolTimeout
		message = "The server did not answer in time."
	case seen.err != nil:
		code = protocol.ToolUnreachable
		message = "The server's address " + outbound.Describe(seen.err) + "."
	case refused && !slices.Contains(sdkCodes, refusal.Code):
		message = fmt.Sprintf("The server answered with an error: %.500s", s.secrets.Text(refusal.Message))
		// Invalid params is not among these: some servers give it for a result that fails their own schema.
		if refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == mcp.CodeHeaderMismatch {
			seen.mayHaveRun = false
		}
	case seen.status >= http.StatusMultipleChoices:
		message = strings.TrimSpace(fmt.Sprintf("The server answered HTTP %d %s", seen.status, http.StatusText(seen.status))) + "."
	}
	return &protocol.ToolError{Code: code, Message: message, MayHaveRun: seen.mayHaveRun}
}

func missingScope(headers []string) (scope string, missing bool) {
	challenges, _ := oauthex.ParseWWWAuthenticate(headers) // one that cannot be read names no scope
	for _, challenge := range challenges {
		if challenge.Params["error"] == "insufficient_scope" {
			scope = challenge.Params["scope"]
			if scope == "" {
				scope = "it does not say which"
			}
			return scope, true
		}
	}
	return "", false
}
