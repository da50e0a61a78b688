package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/connector/host/t3/sim"
	"agentcontroller/connector/link"
	"agentcontroller/functions/relay"
)

// dropFirst applies a fate to the first message in one direction that holds this text, and counts those that do.
func dropFirst(p *proxy, outbound bool, text string, verdict fate) *atomic.Int32 {
	var seen atomic.Int32
	p.setJudge(func(direction bool, message string) fate {
		if direction == outbound && strings.Contains(message, text) && seen.Add(1) == 1 {
			return verdict
		}
		return pass
	})
	return &seen
}

// loseReply applies a fate to T3's reply to the first call that holds this text.
func loseReply(p *proxy, text string, verdict fate) *atomic.Bool {
	var lost atomic.Bool
	var callID string
	p.setJudge(func(outbound bool, message string) fate {
		switch {
		case outbound && callID == "" && strings.Contains(message, text):
			callID = gjson.Get(message, "id").String()
		case !outbound && callID != "" && gjson.Get(message, "requestId").String() == callID && lost.CompareAndSwap(false, true):
			return verdict
		}
		return pass
	})
	return &lost
}

func (l *laptop) hurried() caller { return l.desk.with("Prefer", "respond-async") }

func TestAPostThatTheSocketDiscardsIsPostedAgain(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	posts := dropFirst(l.uplink, false, `"type":"request"`, discard)
	first := l.desk.intend(prompt("first"), patiently).is(202)
	assert.Equal(t, "queued", first.text("command.status"), "never sent before T3 has it")
	second := l.hurried().submit(prompt("second"), patiently)
	l.owner.post("/v1/commands/"+first.text("command.id")+"/cancel", nil).fails(409, "not_cancellable")

	l.passTimeUntilStatus(second, "completed")
	l.owner.awaitStatus(first.text("command.id"), "completed")
	assert.GreaterOrEqual(t, posts.Load(), int32(3))
	assert.Equal(t, []string{"first", "second"}, l.prompts())
}

func TestT3CommitsACommandAndItsReplyIsLost(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		for name, verdict := range map[string]fate{"with the socket": cut, "in silence": discard} {
			lost := loseReply(l.t3Link, name, verdict)
			id := l.hurried().submit(prompt("ECHO "+name), patiently)
			assert.Equal(t, "ECHO "+name, l.passTimeUntilStatus(id, "completed").text("command.result.response"))
			assert.True(t, lost.Load())
		}
		assert.ElementsMatch(t, []string{"ECHO with the socket", "ECHO in silence"}, l.prompts())
	})
}

func TestALatePromptIsLookedForInT3(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		lost := loseReply(l.t3Link, "T3 had it", discard)
		reached := l.hurried().submit(prompt("T3 had it"))
		until(t, "T3 has answered", lost.Load)
		sent := dropFirst(l.t3Link, true, "T3 never had it", discard)
		neverReached := l.hurried().submit(prompt("T3 never had it"), object{"threadId": sim.FullAccessThread})
		until(t, "the connector has sent it", func() bool { return sent.Load() == 1 })

		l.switchOff()
		l.clock.Advance(time.Hour)
		assert.Equal(t, "queued", l.owner.status(reached), "only the connector can say that it did not run")
		l.startConnector()
		l.owner.awaitStatus(reached, "completed")
		assert.Equal(t, "request_deadline", l.passTimeUntilStatus(neverReached, "failed").text("command.result.code"))
		assert.Equal(t, []string{"T3 had it"}, l.prompts())
		assert.Empty(t, l.turns(sim.FullAccessThread))
	})
}

func TestAnOldDisconnectArrivesAfterTheNewConnect(t *testing.T) {
	w := prepareWorld(t)
	release, delivered, handle := make(chan struct{}), make(chan struct{}), w.server.Relay
	var disconnects atomic.Int32
	w.server.Relay = func(ctx context.Context, event events.APIGatewayWebsocketProxyRequest) (events.APIGatewayProxyResponse, error) {
		if event.RequestContext.EventType == relay.Disconnect && disconnects.Add(1) == 1 {
			select {
			case <-release:
			case <-ctx.Done():
			}
			defer close(delivered)
		}
		return handle(ctx, event)
	}
	w.serve()
	l := w.addLaptop(2)
	connection := func() string { return l.owner.get("/v1/connectors").text("connectors.0.lastConnectionId") }
	old := connection()

	l.uplink.cutAll()
	l.passTimeUntil("a new socket is the link", func() bool { return connection() != old && l.live() })
	current := connection()
	close(release)
	<-delivered

	assert.Equal(t, current, connection())
	assert.True(t, l.live())
	l.owner.awaitStatus(l.desk.submit(prompt("still linked")), "completed")
	assert.Equal(t, []string{"still linked"}, l.prompts())
}

func TestEightHoursOfSleepAndFiveRefusedDials(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.uplink.silence()
	l.uplink.refuseDials(5)
	dials := l.uplink.dialCount()
	// The gateway cannot know yet, so it posts these into the dead socket.
	expired := l.hurried().submit(prompt("posted as it fell asleep"), object{"threadId": sim.FullAccessThread})
	first := l.hurried().submit(prompt("first"), patiently)

	l.clock.Advance(8 * time.Hour)
	assert.False(t, l.live())
	second := l.desk.submit(prompt("second"), patiently)

	l.passTimeUntilStatus(second, "completed")
	l.owner.awaitStatus(first, "completed")
	l.owner.awaitStatus(expired, "failed")
	assert.GreaterOrEqual(t, l.uplink.dialCount(), dials+6)
	assert.Equal(t, []string{"first", "second"}, l.prompts())
	assert.Empty(t, l.turns(sim.FullAccessThread))
}

func TestFramesThatAreLostOrRepeatedChangeNothing(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	dice := rand.New(rand.NewPCG(1, 2))
	l.uplink.setJudge(func(bool, string) fate { return []fate{pass, pass, repeat, repeat, discard}[dice.IntN(5)] })
	var ids, texts []string
	for i := range 8 {
		texts = append(texts, fmt.Sprint("ECHO ", i))
		ids = append(ids, l.hurried().submit(prompt(texts[i]), patiently))
	}
	for i, id := range ids {
		assert.Equal(t, texts[i], l.passTimeUntilStatus(id, "completed").text("command.result.response"))
	}
	assert.Equal(t, texts, l.prompts())
	l.passTimeUntil("the projection has caught up", func() bool {
		return l.owner.get("/v1/t3/environments/" + l.id + "/snapshot").get(`snapshot.threads.#(latestReply.text=="ECHO 7")`).Exists()
	})
}

func TestATerminalWriteThatWasCutOffIsNeverRepeated(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	loseReply(l.t3Link, "terminal.write", cut)
	id := l.typist().submit(terminalInput("make deploy\r"), patiently)
	l.owner.with("Prefer", "respond-async").post("/v1/commands/"+id+"/approve", nil).is(202)

	l.passTimeUntilStatus(id, "unknown")
	typed, err := sim.Typed(l.t3Setup.BaseDir)
	require.NoError(t, err)
	assert.Len(t, typed, 1)
}

func TestATurnThatEndedWhileTheConnectorWasOffIsReported(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, version int) {
		l := newWorld(t).addLaptop(version)
		id := l.desk.submit(prompt("SLOW ECHO mine"))
		l.owner.awaitStatus(id, "dispatched")
		l.switchOff()
		// More turns follow than a recent snapshot holds.
		for count := 1; count <= 12; count++ {
			until(t, "the turn has ended", func() bool {
				l.clock.Advance(time.Minute)
				return l.turns(sim.MainThread)[count-1].CompletedAt != ""
			})
			l.t3.Type(sim.MainThread, "typed at the laptop")
		}
		l.startConnector()
		assert.Equal(t, "SLOW ECHO mine", l.owner.awaitStatus(id, "completed").text("command.result.response"))
	})
}

func TestWhatOnlyALostConnectorCouldSayIsUnknown(t *testing.T) {
	for name, lose := range map[string]func(*laptop){
		"revoked": func(l *laptop) {
			l.owner.do("DELETE", "/v1/connectors/"+l.owner.get("/v1/connectors").text("connectors.0.id"), nil).is(200)
			l.passTimeUntil("the connector has quit", func() bool { return len(l.ended) > 0 })
			require.ErrorIs(l.t, <-l.ended, link.ErrRevoked)
			until(l.t, "the card has gone", l.nothingWaits)
		},
		"journal deleted": func(l *laptop) {
			l.switchOff()
			require.NoError(l.t, os.Remove(filepath.Join(string(l.options.Folder), "journal.db")))
			l.startConnector()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newWorld(t).addLaptop(2)
			running := l.desk.submit(prompt("APPROVE"))
			l.awaitCard("providerApprovals")
			l.owner.awaitStatus(running, "dispatched")
			posts := dropFirst(l.uplink, false, `"type":"request"`, discard)
			posted := l.hurried().submit(prompt("posted"))
			until(t, "it has been posted", func() bool { return posts.Load() == 1 })

			lose(l)
			l.owner.awaitStatus(running, "unknown")
			l.owner.awaitStatus(posted, "unknown")
			assert.Equal(t, []string{"APPROVE"}, l.prompts())
		})
	}
}

func TestASecondProcessReplacesTheFirst(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	state, err := l.options.Folder.Load()
	require.NoError(t, err)
	first := l.ended
	l.options.Folder = connectorFolder(t)
	require.NoError(t, l.options.Folder.Save(state))
	l.startConnector()

	require.ErrorIs(t, <-first, link.ErrSuperseded)
	l.owner.awaitStatus(l.desk.submit(prompt("to the second")), "completed")
}

func TestTheConnectorPairsAgainBeforeItsTokenExpires(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	expiry := func() time.Time { return l.owner.environment(l.id).Get("accessTokenExpiresAt").Time() }
	first := expiry()
	l.clock.Advance(25 * 24 * time.Hour)
	l.passTimeUntil("it has a new token", func() bool { return expiry().After(first) })
	l.clock.Advance(10 * 24 * time.Hour)
	l.passTimeUntilStatus(l.desk.submit(prompt("after the first token's end"), patiently), "completed")
}

func TestTheConnectorSaysWhenItCannotPairAgain(t *testing.T) {
	l := newWorld(t).enrolLaptop(2)
	l.options.Pair = func(context.Context) (string, error) { return "", errors.New("there is no t3 command") }
	l.clock.Advance(31 * 24 * time.Hour)
	l.startConnector()
	until(t, "the gateway knows", func() bool { return l.owner.environment(l.id).Get("status").String() == "token_expired" })

	assert.Contains(t, l.owner.environment(l.id).Get("health.lastError").String(), "agentctl connect --t3-pairing-token")
	l.desk.intend(prompt("hello")).fails(409, "token_expired")
}

func TestAPromptWaitsForT3AndSaysWhyItFailed(t *testing.T) {
	l := newWorld(t).addLaptop(2)
	l.stopT3()
	until(t, "the gateway knows", func() bool { return !l.live() })
	expiring, waiting := l.hurried().submit(prompt("expires"), object{"deliverWithinSeconds": 5}), l.hurried().submit(prompt("waits"), patiently)
	assert.Contains(t, l.passTimeUntilStatus(expiring, "failed").text("command.result.reason"), "deadline")

	l.startT3()
	l.passTimeUntilStatus(waiting, "completed")
	assert.Equal(t, []string{"waits"}, l.prompts())
}
