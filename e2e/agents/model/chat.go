package model

import (
	"cmp"
	"iter"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func init() { apis["POST /v1/chat/completions"] = (*Model).serveChat }

// serveChat speaks OpenAI's chat completions, with the tools that OpenCode has.
func (m *Model) serveChat(w http.ResponseWriter, r *http.Request, body gjson.Result) {
	next := saying("A title")
	if body.Get("tools.#").Int() > 0 {
		next = m.respond(r.Context(), body.Get("model").Str, chatItems(body))
	}
	if next.cue == "fail" {
		failChat(w, next.argument)
		return
	}
	id := newID("chatcmpl")
	send := func(delta object, finishReason any) {
		sendEvent(w, "", object{
			"id":      id,
			"object":  "chat.completion.chunk",
			"model":   body.Get("model").Str,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}},
			"usage":   object{"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
		})
	}
	if name, arguments := chatCall(next); name != "" {
		function := object{"name": name, "arguments": encode(arguments)}
		call := object{"index": 0, "id": newID("call"), "type": "function", "function": function}
		send(object{"role": "assistant", "tool_calls": []object{call}}, nil)
		send(object{}, "tool_calls")
		return
	}
	for word := range wordsOf(next) {
		send(object{"role": "assistant", "content": word}, nil)
	}
	send(object{}, "stop")
}

// wordsOf is a reply's words, also for a cue that the agent has no tool for.
func wordsOf(next reply) iter.Seq[string] {
	switch {
	case next.words != nil:
		return next.words
	case next.cue == "plan":
		return saying(Plan).words
	default:
		return saying("There is no tool for " + next.cue).words
	}
}

func chatItems(body gjson.Result) (items []item) {
	for _, message := range body.Get(`messages.#(role!="system")#`).Array() {
		content := message.Get("content")
		it := item{byModel: message.Get("role").Str == "assistant", text: content.Str}
		for _, part := range content.Array() {
			if part.Get("type").Str == "image_url" {
				it.pictures++
			} else {
				it.text += part.Get("text").Str + "\n"
			}
		}
		items = append(items, it)
	}
	return items
}

func chatCall(next reply) (name string, arguments any) {
	switch next.cue {
	case "run":
		return "bash", object{"command": next.argument, "description": "Run a command"}
	case "edit":
		return "write", object{"filePath": next.argument, "content": "hello\n"}
	case "delegate":
		return "task", object{"description": "Help out", "prompt": "@@" + next.argument, "subagent_type": "general"}
	case "tool":
		tool, arguments, _ := strings.Cut(next.argument, " ")
		return "agent-controller_" + tool, gjson.Parse(cmp.Or(arguments, "{}")).Value()
	}
	return "", nil
}

func failChat(w http.ResponseWriter, how string) {
	status := http.StatusInternalServerError
	code := "server_error"
	message := "The model is down"
	switch how {
	case "401":
		status = http.StatusUnauthorized
		code = "invalid_api_key"
		message = "Incorrect API key provided"
	case "limit":
		status = http.StatusTooManyRequests
		code = "insufficient_quota"
		message = "You have reached your usage limit"
	}
	// Without this, OpenCode spreads its six tries over more than a minute.
	w.Header().Set("Retry-After-Ms", "10")
	writeJSON(w, status, object{"error": object{"type": code, "code": code, "message": message}})
}
