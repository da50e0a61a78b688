package acp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/rpc"
)

const protocolVersion = 1

const (
	methodInitialize = "initialize"
	methodNew        = "session/new"
	methodLoad       = "session/load"
	methodResume     = "session/resume"
	methodSetMode    = "session/set_mode"
	methodSetModel   = "session/set_model"
	methodSetOption  = "session/set_config_option"
	methodPrompt     = "session/prompt"
	methodCancel     = "session/cancel"
	methodUpdate     = "session/update"
	methodPermission = "session/request_permission"
)

const codeAuthRequired = -32000

func initializeParams() rpc.Fields {
	return rpc.Fields{
		"protocolVersion":    protocolVersion,
		"clientCapabilities": rpc.Fields{},
		"clientInfo":         rpc.Fields{"name": "agentctl", "title": "Agent Controller", "version": "1"},
	}
}

func programOf(hello gjson.Result) program { return program(hello.Get("agentInfo.name").Str) }

// versionProblem is empty for an agent that speaks our version.
func versionProblem(name string, hello gjson.Result) string {
	switch spoken := hello.Get("protocolVersion").Int(); {
	case spoken < protocolVersion:
		return fmt.Sprintf("%s is too old: it does not speak version %d of ACP. Update it.", name, protocolVersion)
	case spoken > protocolVersion:
		return fmt.Sprintf("%s speaks only version %d of ACP, and this connector speaks version %d. Update agentctl.", name, spoken, protocolVersion)
	default:
		return ""
	}
}

func needsSignIn(failure gjson.Result) bool { return failure.Get("code").Int() == codeAuthRequired }

// causeOf puts an error into words. Gemini CLI passes on its API's reply whole, with the HTTP status as the code.
func causeOf(failure gjson.Result) string {
	message := strings.TrimPrefix(failure.Get("message").Str, "Internal error: ")
	if gjson.Valid(message) {
		message = cmp.Or(gjson.Get(message, "error.message").Str, message)
	}
	data := failure.Get("data")
	detail := cmp.Or(data.Get("details").Str, data.Get("message").Str, data.Str)
	if !strings.Contains(message, detail) {
		message += ": " + detail
	}
	message = cmp.Or(message, "The agent gave no reason")
	if status := failure.Get("code").Int(); status >= 400 && status < 600 {
		return fmt.Sprintf("%s (HTTP %d)", message, status)
	}
	return message
}

// note is what ACP has no field for, and the fold must find again in a frame of ours. Agents ignore it.
type note struct {
	MessageID   string `json:"messageId,omitempty"`
	RuntimeMode string `json:"runtimeMode,omitempty"`
	RequestID   string `json:"requestId,omitempty"`
	Decision    string `json:"decision,omitempty"`
}

func (n note) meta() rpc.Fields { return rpc.Fields{"agentctl": n} }

func noteIn(fields gjson.Result) note {
	ours := fields.Get("_meta.agentctl")
	return note{
		MessageID:   ours.Get("messageId").Str,
		RuntimeMode: ours.Get("runtimeMode").Str,
		RequestID:   ours.Get("requestId").Str,
		Decision:    ours.Get("decision").Str,
	}
}
