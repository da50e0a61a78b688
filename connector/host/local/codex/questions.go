package codex

import (
	"strconv"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/local/agent"
	"agentcontroller/connector/host/local/rpc"
	"agentcontroller/shared/protocol"
)

// waitingQuestions are those that Codex waits on. It returns nil if one asks for a secret, which the gateway would store.
func waitingQuestions(params gjson.Result) *request {
	card := protocol.Blocker{Kind: protocol.BlockerQuestion}
	for _, asked := range params.Get("questions").Array() {
		if asked.Get("isSecret").Bool() {
			return nil
		}
		question := protocol.Question{ID: asked.Get("id").Str, Header: asked.Get("header").Str, Question: asked.Get("question").Str}
		for _, option := range asked.Get("options").Array() {
			question.Options = append(question.Options, protocol.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		card.Questions = append(card.Questions, question)
	}
	return &request{card: card, result: func(answer agent.Answer) rpc.Fields {
		answers := rpc.Fields{}
		for id, chosen := range answer.Answers {
			answers[id] = rpc.Fields{"answers": chosen}
		}
		return rpc.Fields{"answers": answers}
	}}
}

// passingQuestions are those that a newer model asks while it goes on working. It expects the answer as a prompt.
func passingQuestions(id string, questions []gjson.Result) protocol.Blocker {
	card := protocol.Blocker{Kind: protocol.BlockerQuestion, RequestID: id}
	for i, asked := range questions {
		question := protocol.Question{ID: strconv.Itoa(i + 1), Question: asked.Get("title").Str}
		for _, label := range texts(asked.Get("options")) {
			question.Options = append(question.Options, protocol.Option{Label: label})
		}
		card.Questions = append(card.Questions, question)
	}
	return card
}
