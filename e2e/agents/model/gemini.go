package model

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

func init() { apis["POST /v1beta/models/{call}"] = (*Model).serveGemini }

func (m *Model) serveGemini(w http.ResponseWriter, r *http.Request, body gjson.Result) {
	modelName, action, _ := strings.Cut(r.PathValue("call"), ":")
	switch action {
	case "countTokens":
		writeJSON(w, http.StatusOK, object{"totalTokens": 100})
		return
	case "generateContent":
		// Only side questions are not streamed, and they want JSON.
		writeJSON(w, http.StatusOK, geminiChunk(object{"text": "{}"}, "STOP"))
		return
	}
	next := m.respond(r.Context(), modelName, geminiItems(body))
	if next.cue == "fail" {
		failGemini(w, next.argument)
		return
	}
	if name, args := geminiCall(next, body); name != "" {
		sendEvent(w, "", geminiChunk(object{"functionCall": object{"name": name, "args": args}}, "STOP"))
		return
	}
	for word := range wordsOf(next) {
		sendEvent(w, "", geminiChunk(object{"text": word}, ""))
	}
	sendEvent(w, "", geminiChunk(object{"text": ""}, "STOP"))
}

func geminiChunk(part object, finishReason string) object {
	candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
	if finishReason != "" {
		candidate["finishReason"] = finishReason
	}
	usage := object{"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
	return object{"candidates": []object{candidate}, "usageMetadata": usage}
}

func geminiItems(body gjson.Result) (items []item) {
	for _, content := range body.Get("contents").Array() {
		it := item{byModel: content.Get("role").Str == "model"}
		for _, part := range content.Get("parts").Array() {
			if part.Get("inlineData").Exists() {
				it.pictures++
				continue
			}
			result := part.Get("functionResponse.response")
			it.text += cmp.Or(part.Get("text").Str, result.Get("output").Str, result.Raw) + "\n"
		}
		items = append(items, it)
	}
	return items
}

func geminiCall(next reply, body gjson.Result) (name string, args any) {
	switch next.cue {
	case "run":
		return "run_shell_command", object{"command": next.argument, "description": "Run a command"}
	case "edit":
		return "write_file", object{"file_path": next.argument, "content": "hello\n"}
	case "plan":
		return "write_file", object{"file_path": "plan.md", "content": Plan}
	case "delegate":
		return "invoke_agent", object{"agent_name": "generalist", "prompt": "@@" + next.argument}
	case "tool":
		tool, arguments, _ := strings.Cut(next.argument, " ")
		return "mcp_agent-controller_" + tool, gjson.Parse(cmp.Or(arguments, "{}")).Value()
	}
	// A plan takes two calls: it is written, and then proposed.
	ours := body.Get(`contents.#(role=="model")#`).Array()
	if len(ours) > 0 && ours[len(ours)-1].Get("parts.0.functionCall.args.content").Str == Plan {
		return "exit_plan_mode", object{"plan_filename": "plan.md"}
	}
	return "", nil
}

func failGemini(w http.ResponseWriter, how string) {
	failure := object{"code": http.StatusInternalServerError, "status": "INTERNAL", "message": "The model is down"}
	switch how {
	case "401":
		failure = object{"code": http.StatusUnauthorized, "status": "UNAUTHENTICATED", "message": "API key not valid"}
	case "limit":
		daily := object{
			"@type":      "type.googleapis.com/google.rpc.QuotaFailure",
			"violations": []object{{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}},
		}
		failure = object{
			"code":    http.StatusTooManyRequests,
			"status":  "RESOURCE_EXHAUSTED",
			"message": "You have reached your usage limit",
			"details": []object{daily},
		}
	}
	writeJSON(w, failure["code"].(int), object{"error": failure})
}
