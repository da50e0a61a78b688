package terminals

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"agentcontroller/connector/host"
	"agentcontroller/connector/host/local"
	"agentcontroller/connector/host/local/agent"
)

const (
	maxClients  = 512
	helloWithin = 5 * time.Second
	maxIDBytes  = 64
)

// Serve gives a listener's clients to the host, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, threads *local.Host) {
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // which ends Accept
	var serving sync.WaitGroup
	defer serving.Wait()
	places := make(chan struct{}, maxClients)
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		conn := newConn(socket)
		select {
		case places <- struct{}{}:
			serving.Go(func() {
				serve(ctx, conn, threads)
				<-places
			})
		default:
			conn.Close()
		}
	}
}

func serve(life context.Context, conn *Conn, threads *local.Host) {
	ctx, end := context.WithCancel(life)
	defer end()
	context.AfterFunc(ctx, conn.Close)
	silent := time.AfterFunc(helloWithin, end)
	var hello Hello
	if conn.Receive(&hello) != nil || !silent.Stop() {
		return
	}
	if hello.Keyboard != nil {
		serveKeyboard(ctx, conn, *hello.Keyboard, threads)
		return
	}
	go func() {
		_ = conn.Receive(new(any)) // the others say no more, so this is their end
		end()
	}()
	switch {
	case hello.Hook != nil && len(hello.Hook.ID) <= maxIDBytes:
		threads.Hook(ctx, "hook_"+hello.Hook.ID, hello.Hook.Again, gjson.ParseBytes(hello.Hook.Input), func(output agent.Frame) error {
			encoded, err := json.Marshal(output)
			if err != nil {
				return err
			}
			return conn.Send(HookEnd{Output: encoded})
		})
		if life.Err() == nil { // or else it waits for the next connector
			_ = conn.Send(HookEnd{}) // it may have gone
		}
	case hello.Resume != nil:
		reopening, err := threads.HandOver(ctx, hello.Resume.Thread, hello.Resume.Folder, func(reason string) {
			_ = conn.Send(Handover{Waiting: reason}) // if it has gone, ctx ends
		})
		last := Handover{Command: reopening.Command, Folder: reopening.Folder, Title: reopening.Title}
		if err != nil {
			last.Error = err.Error()
		}
		_ = conn.Send(last) // it may have gone
	}
}

// exitWords end Claude Code when one is the whole prompt.
var exitWords = []string{"exit", "quit", ":q", ":q!", ":wq", ":wq!"}

// keyboard implements agent.Line on a wrapper.
type keyboard struct {
	conn *Conn
	// results has the reply to the one Keys that is under way, and closes with the connection.
	results chan string
	typing  sync.Mutex

	mu     sync.Mutex
	screen Screen
}

func serveKeyboard(ctx context.Context, conn *Conn, wrapper Keyboard, threads *local.Host) {
	k := &keyboard{conn: conn, results: make(chan string, 1), screen: Screen{Obstacle: "The terminal is starting."}}
	defer close(k.results)
	threads.Attach(ctx, &local.Keyboard{Line: k, PID: wrapper.PID, Device: wrapper.Device})
	for {
		var screen Screen
		if conn.Receive(&screen) != nil {
			return
		}
		k.mu.Lock()
		k.screen = screen
		k.mu.Unlock()
		threads.Nudge()
		if screen.Result != "" && len(k.results) == 0 {
			k.results <- screen.Result
		}
	}
}

func (k *keyboard) State() agent.LineState {
	k.mu.Lock()
	defer k.mu.Unlock()
	return agent.LineState{
		Obstacle: host.Start(k.screen.Obstacle, host.MaxNameBytes),
		Settings: agent.Settings{RuntimeMode: k.screen.RuntimeMode, InteractionMode: k.screen.InteractionMode},
	}
}

func (k *keyboard) Prompt(ctx context.Context, prompt agent.Prompt, settings agent.Settings) error {
	text := strings.TrimFunc(Typable(prompt.Text), func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	switch {
	case len(prompt.Pictures) > 0:
		return agent.Refusal("A picture cannot be typed into a terminal, so this prompt did not run.")
	case text == "" || strings.ContainsAny(text[:1], "!/"):
		// The one would run in a shell without asking, and the other may open a dialog.
		return agent.Refusal("A terminal would take a prompt that starts with ! or / as a command, so this one did not run. Type it there.")
	case slices.Contains(exitWords, text):
		return agent.Refusal("A terminal would take this prompt as a command to exit, so it did not run.")
	default:
		return k.press(ctx, Keys{Prompt: text, RuntimeMode: settings.RuntimeMode})
	}
}

func (k *keyboard) Interrupt(ctx context.Context) error { return k.press(ctx, Keys{Interrupt: true}) }

func (k *keyboard) Close() { k.conn.Close() }

func (k *keyboard) press(ctx context.Context, keys Keys) error {
	k.typing.Lock()
	defer k.typing.Unlock()
	if err := k.conn.Send(keys); err != nil {
		k.Close()
		return agent.ErrNotNow // it acts only on a whole line
	}
	select {
	case result := <-k.results:
		switch result {
		case Pressed:
			return nil
		case NotPressed:
			return agent.ErrNotNow
		}
	case <-ctx.Done():
		k.Close() // so that its reply is not taken for the next one's
	}
	return errors.New("the terminal has not said whether it took the keys")
}
