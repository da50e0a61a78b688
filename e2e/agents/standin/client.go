package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"log"
	"sync"

	"github.com/tidwall/gjson"
)

const maxLineBytes = 256 << 20

type object = map[string]any

// failure is a JSON-RPC error.
type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

// client is the other end of standard input and output.
type client struct {
	mu      sync.Mutex
	output  *json.Encoder
	nextID  int64
	waiting map[int64]chan gjson.Result
}

func newClient(output io.Writer) *client {
	return &client{output: json.NewEncoder(output), waiting: map[int64]chan gjson.Result{}}
}

// later is a result that takes time, during which other frames are served.
type later func() (any, error)

// serve handles frames in order, until the input ends.
func (c *client) serve(input io.Reader, handle func(method string, params gjson.Result) (any, error)) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		frame := gjson.Parse(lines.Text())
		id := frame.Get("id")
		if !frame.Get("method").Exists() {
			c.deliver(id.Int(), frame.Get("result"))
			continue
		}
		result, err := handle(frame.Get("method").Str, frame.Get("params"))
		if work, slow := result.(later); slow {
			go func() {
				result, err := work()
				c.reply(id, result, err)
			}()
		} else if id.Exists() {
			c.reply(id, result, err)
		}
	}
	return lines.Err()
}

func (c *client) reply(id gjson.Result, result any, err error) {
	if err == nil {
		c.send(object{"id": json.RawMessage(id.Raw), "result": result})
		return
	}
	known, ok := errors.AsType[*failure](err)
	if !ok {
		known = &failure{Code: -32603, Message: "Internal error: " + err.Error()}
	}
	c.send(object{"id": json.RawMessage(id.Raw), "error": known})
}

func (c *client) send(frame object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame["jsonrpc"] = "2.0"
	if err := c.output.Encode(frame); err != nil {
		log.Fatal(err)
	}
}

// ask waits for as long as the client takes.
func (c *client) ask(method string, params object) gjson.Result {
	answer := make(chan gjson.Result, 1)
	c.mu.Lock()
	id := c.nextID
	c.nextID++
	c.waiting[id] = answer
	c.mu.Unlock()
	c.send(object{"id": id, "method": method, "params": params})
	return <-answer
}

func (c *client) deliver(id int64, result gjson.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer := c.waiting[id]; answer != nil {
		answer <- result
		delete(c.waiting, id)
	}
}
