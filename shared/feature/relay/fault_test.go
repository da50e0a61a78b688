package relay_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/connector/link"
	"agentcontroller/e2e/rig"
	"agentcontroller/functions/relay"
)

func TestAPostThatTheSocketDiscardsIsPostedAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		posts := rig.DropFirst(l.Uplink, false, `"type":"request"`, rig.Discard)
		first := l.Desk.Intend(rig.Prompt("first"), rig.Patiently).Is(202)
		assert.Equal(t, "queued", first.Text("command.status"), "never sent before T3 has it")
		second := l.Hurried().Submit(rig.Prompt("second"), rig.Patiently)
		l.Owner.Post("/v1/commands/"+first.Text("command.id")+"/cancel", nil).Fails(409, "not_cancellable")

		l.PassTimeUntilStatus(second, "completed")
		l.Owner.AwaitStatus(first.Text("command.id"), "completed")
		assert.GreaterOrEqual(t, posts.Load(), int32(3))
		assert.Equal(t, []string{"first", "second"}, l.Prompts())
	})
}

func TestT3CommitsACommandAndItsReplyIsLost(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		for name, verdict := range map[string]rig.Fate{"with the socket": rig.Cut, "in silence": rig.Discard} {
			lost := rig.LoseReply(l.T3Link, name, verdict)
			id := l.Hurried().Submit(rig.Prompt("ECHO "+name), rig.Patiently)
			assert.Equal(t, "ECHO "+name, l.PassTimeUntilStatus(id, "completed").Text("command.result.response"))
			assert.True(t, lost.Load())
		}
		assert.ElementsMatch(t, []string{"ECHO with the socket", "ECHO in silence"}, l.Prompts())
	})
}

func TestALatePromptIsLookedForInT3(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		lost := rig.LoseReply(l.T3Link, "T3 had it", rig.Discard)
		reached := l.Hurried().Submit(rig.Prompt("T3 had it"))
		rig.Until(t, "T3 has answered", lost.Load)
		sent := rig.DropFirst(l.T3Link, true, "T3 never had it", rig.Discard)
		neverReached := l.Hurried().Submit(rig.Prompt("T3 never had it"), object{"threadId": sim.FullAccessThread})
		rig.Until(t, "the connector has sent it", func() bool { return sent.Load() == 1 })

		l.SwitchOff()
		l.Clock.Advance(time.Hour)
		assert.Equal(t, "queued", l.Owner.Status(reached), "only the connector can say that it did not run")
		l.StartConnector()
		l.Owner.AwaitStatus(reached, "completed")
		assert.Equal(t, "request_deadline", l.PassTimeUntilStatus(neverReached, "failed").Text("command.result.code"))
		assert.Equal(t, []string{"T3 had it"}, l.Prompts())
		assert.Empty(t, l.Turns(sim.FullAccessThread))
	})
}

func TestAnOldDisconnectArrivesAfterTheNewConnect(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		w := rig.PrepareWorld(t)
		release, delivered, handle := make(chan struct{}), make(chan struct{}), w.Server.Relay
		var disconnects atomic.Int32
		w.Server.Relay = func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
			if event.RequestContext.EventType == relay.Disconnect && disconnects.Add(1) == 1 {
				select {
				case <-release:
				case <-ctx.Done():
				}
				defer close(delivered)
			}
			return handle(ctx, event)
		}
		w.Serve()
		l := w.AddLaptop(2)
		connection := func() string { return l.Owner.Get("/v1/connectors").Text("connectors.0.lastConnectionId") }
		old := connection()

		l.Uplink.CutAll()
		l.PassTimeUntil("a new socket is the link", func() bool { return connection() != old && l.Live() })
		current := connection()
		close(release)
		<-delivered

		assert.Equal(t, current, connection())
		assert.True(t, l.Live())
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("still linked")), "completed")
		assert.Equal(t, []string{"still linked"}, l.Prompts())
	})
}

func TestEightHoursOfSleepAndFiveRefusedDials(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.Uplink.Silence()
		l.Uplink.RefuseDials(5)
		dials := l.Uplink.DialCount()
		// The gateway cannot know yet, so it posts these into the dead socket.
		expired := l.Hurried().Submit(rig.Prompt("posted as it fell asleep"), object{"threadId": sim.FullAccessThread})
		first := l.Hurried().Submit(rig.Prompt("first"), rig.Patiently)

		l.Clock.Advance(8 * time.Hour)
		assert.False(t, l.Live())
		second := l.Desk.Submit(rig.Prompt("second"), rig.Patiently)

		l.PassTimeUntilStatus(second, "completed")
		l.Owner.AwaitStatus(first, "completed")
		l.Owner.AwaitStatus(expired, "failed")
		assert.GreaterOrEqual(t, l.Uplink.DialCount(), dials+6)
		assert.Equal(t, []string{"first", "second"}, l.Prompts())
		assert.Empty(t, l.Turns(sim.FullAccessThread))
	})
}

func TestFramesThatAreLostOrRepeatedChangeNothing(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		dice := rand.New(rand.NewPCG(1, 2))
		l.Uplink.SetJudge(func(bool, string) rig.Fate {
			return []rig.Fate{rig.Pass, rig.Pass, rig.Repeat, rig.Repeat, rig.Discard}[dice.IntN(5)]
		})
		var ids, texts []string
		for i := range 8 {
			texts = append(texts, fmt.Sprint("ECHO ", i))
			ids = append(ids, l.Hurried().Submit(rig.Prompt(texts[i]), rig.Patiently))
		}
		for i, id := range ids {
			assert.Equal(t, texts[i], l.PassTimeUntilStatus(id, "completed").Text("command.result.response"))
		}
		assert.Equal(t, texts, l.Prompts())
		l.PassTimeUntil("the projection has caught up", func() bool {
			return l.Owner.Get("/v1/t3/environments/" + l.ID + "/snapshot").Get(`snapshot.threads.#(latestReply.text=="ECHO 7")`).Exists()
		})
	})
}

func TestATerminalWriteThatWasCutOffIsNeverRepeated(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		rig.LoseReply(l.T3Link, "terminal.write", rig.Cut)
		id := l.Typist().Submit(rig.TerminalInput("make deploy\r"), rig.Patiently)
		l.Owner.With("Prefer", "respond-async").Post("/v1/commands/"+id+"/approve", nil).Is(202)

		l.PassTimeUntilStatus(id, "unknown")
		typed, err := sim.Typed(l.T3Setup.BaseDir)
		require.NoError(t, err)
		assert.Len(t, typed, 1)
	})
}

func TestATurnThatEndedWhileTheConnectorWasOffIsReported(t *testing.T) {
	rig.RunOnBothProtocols(t, func(t *testing.T, version int) {
		l := rig.NewWorld(t).AddLaptop(version)
		id := l.Desk.Submit(rig.Prompt("SLOW ECHO mine"))
		l.Owner.AwaitStatus(id, "dispatched")
		l.SwitchOff()
		// More turns follow than a recent snapshot holds.
		for count := 1; count <= 12; count++ {
			rig.Until(t, "the turn has ended", func() bool {
				l.Clock.Advance(time.Minute)
				return l.Turns(sim.MainThread)[count-1].CompletedAt != ""
			})
			l.T3.Type(sim.MainThread, "typed at the laptop")
		}
		l.StartConnector()
		assert.Equal(t, "SLOW ECHO mine", l.Owner.AwaitStatus(id, "completed").Text("command.result.response"))
	})
}

func TestWhatOnlyALostConnectorCouldSayIsUnknown(t *testing.T) {
	for name, lose := range map[string]func(*rig.Laptop){
		"revoked": func(l *rig.Laptop) {
			l.Owner.Do("DELETE", "/v1/connectors/"+l.Owner.Get("/v1/connectors").Text("connectors.0.id"), nil).Is(200)
			l.PassTimeUntil("the connector has quit", func() bool { return len(l.Ended) > 0 })
			require.ErrorIs(l.T, <-l.Ended, link.ErrRevoked)
			rig.Until(l.T, "the card has gone", l.NothingWaits)
		},
		"journal deleted": func(l *rig.Laptop) {
			l.SwitchOff()
			require.NoError(l.T, os.Remove(filepath.Join(string(l.Options.Folder), "journal.db")))
			l.StartConnector()
		},
	} {
		rig.RunCase(t, name, func(t *testing.T) {
			l := rig.NewWorld(t).AddLaptop(2)
			running := l.Desk.Submit(rig.Prompt("APPROVE"))
			l.AwaitCard("providerApprovals")
			l.Owner.AwaitStatus(running, "dispatched")
			posts := rig.DropFirst(l.Uplink, false, `"type":"request"`, rig.Discard)
			posted := l.Hurried().Submit(rig.Prompt("posted"))
			rig.Until(t, "it has been posted", func() bool { return posts.Load() == 1 })

			lose(l)
			l.Owner.AwaitStatus(running, "unknown")
			l.Owner.AwaitStatus(posted, "unknown")
			assert.Equal(t, []string{"APPROVE"}, l.Prompts())
		})
	}
}

func TestASecondProcessReplacesTheFirst(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		state, err := l.Options.Folder.Load()
		require.NoError(t, err)
		first := l.Ended
		l.Options.Folder = rig.ConnectorFolder(t)
		require.NoError(t, l.Options.Folder.Save(state))
		l.StartConnector()

		require.ErrorIs(t, <-first, link.ErrSuperseded)
		l.Owner.AwaitStatus(l.Desk.Submit(rig.Prompt("to the second")), "completed")
	})
}

func TestTheConnectorPairsAgainBeforeItsTokenExpires(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		expiry := func() time.Time { return l.Owner.Environment(l.ID).Get("accessTokenExpiresAt").Time() }
		first := expiry()
		l.Clock.Advance(25 * 24 * time.Hour)
		l.PassTimeUntil("it has a new token", func() bool { return expiry().After(first) })
		l.Clock.Advance(10 * 24 * time.Hour)
		l.PassTimeUntilStatus(l.Desk.Submit(rig.Prompt("after the first token's end"), rig.Patiently), "completed")
	})
}

func TestTheConnectorSaysWhenItCannotPairAgain(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).EnrolLaptop(2)
		l.Options.Pair = func(context.Context) (string, error) { return "", errors.New("there is no t3 command") }
		l.Clock.Advance(31 * 24 * time.Hour)
		l.StartConnector()
		rig.Until(t, "the gateway knows", func() bool { return l.Owner.Environment(l.ID).Get("status").String() == "token_expired" })

		assert.Contains(t, l.Owner.Environment(l.ID).Get("health.lastError").String(), "agentctl connect --t3-pairing-token")
		l.Desk.Intend(rig.Prompt("hello")).Fails(409, "token_expired")
	})
}

func TestAPromptWaitsForT3AndSaysWhyItFailed(t *testing.T) {
	rig.Run(t, func(t *testing.T) {
		l := rig.NewWorld(t).AddLaptop(2)
		l.StopT3()
		rig.Until(t, "the gateway knows", func() bool { return !l.Live() })
		expiring, waiting := l.Hurried().
			Submit(rig.Prompt("expires"), object{"deliverWithinSeconds": 5}),
			l.Hurried().
				Submit(rig.Prompt("waits"), rig.Patiently)
		assert.Contains(t, l.PassTimeUntilStatus(expiring, "failed").Text("command.result.reason"), "deadline")

		l.StartT3()
		l.PassTimeUntilStatus(waiting, "completed")
		assert.Equal(t, []string{"waits"}, l.Prompts())
	})
}
