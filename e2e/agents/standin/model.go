package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// message is one of OpenAI's chat completions.
type message struct {
	Role    string     `json:"role"`
	Content []object   `json:"content"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func textMessage(role, text string) message {
	return message{Role: role, Content: []object{textBlock(text)}}
}

func (m message) text() (whole string) {
	for _, part := range m.Content {
		text, _ := part["text"].(string)
		whole += text
	}
	return whole
}

func userMessage(blocks gjson.Result) message {
	m := message{Role: "user"}
	for _, block := range blocks.Array() {
		if block.Get("type").Str == "image" {
			url := "data:" + block.Get("mimeType").Str + ";base64," + block.Get("data").Str
			m.Content = append(m.Content, object{"type": "image_url", "image_url": object{"url": url}})
		} else {
			m.Content = append(m.Content, textBlock(block.Get("text").Str))
		}
	}
	return m
}

// complete asks the model for the next message, and passes on its words as they come.
func complete(ctx context.Context, url, model string, messages []message, stream func(string)) (message, error) {
	var tools []object
	for _, name := range []string{"bash", "write", "task"} {
		tools = append(tools, object{"type": "function", "function": object{"name": name}})
	}
	body, err := json.Marshal(object{"model": model, "messages": messages, "tools": tools, "stream": true})
	if err != nil {
		return message{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return message{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return message{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(response.Body) // the status says enough without it
		return message{}, &failure{Code: response.StatusCode, Message: string(refusal)}
	}
	return readReply(response.Body, stream)
}

func readReply(body io.Reader, stream func(string)) (message, error) {
	var text strings.Builder
	var calls []toolCall
	events := bufio.NewScanner(body)
	events.Buffer(nil, maxLineBytes)
	for events.Scan() {
		delta := gjson.Get(strings.TrimPrefix(events.Text(), "data: "), "choices.0.delta")
		if words := delta.Get("content").Str; words != "" {
			text.WriteString(words)
			stream(words)
		}
		if listed := delta.Get("tool_calls"); listed.Exists() {
			if err := json.Unmarshal([]byte(listed.Raw), &calls); err != nil {
				return message{}, err
			}
		}
	}
	reply := textMessage("assistant", text.String())
	reply.Calls = calls
	return reply, events.Err()
}
