//go:build linux

package agents

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChangeToACredentialFileNeedsAdminToBeSeen(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		th, first := l.launch("@@say first")
		first.reply()
		limited := th.withScopes("read", "approve")
		prompt := th.send("@@edit " + l.inProject(".pgpass")) // Gemini CLI refuses to write .env
		require.Contains(t, th.card().Get("diff").Str, "hello")
		card := limited.card()
		assert.True(t, card.Get("diffWithheld").Bool())
		assert.Contains(t, card.Get("diff").Str, "admin scope")
		assert.Contains(t, card.Get("detail").Str, ".pgpass")
		shown := card.Raw + limited.ask("/approvals").Raw + limited.get("/v1/commands/"+prompt.id).Raw
		shown += limited.post(th.route("/approvals/"+card.Get("key").Str), with(object{"decision": "accept"})).Raw
		prompt.reply()
		step := limited.step("file-change", "completed")
		assert.True(t, step.Get("secret").Bool())
		assert.Contains(t, step.Get("text").Str, ".pgpass")
		assert.NotContains(t, shown+step.Raw+limited.ask("/approvals").Raw, "hello")
		assert.Contains(t, th.step("file-change", "completed").Get("text").Str, "hello")
	}, ownProcess)
}

func TestT3sChangeToACredentialFileNeedsAdminToBeSeen(t *testing.T) {
	l := only(t, subject{name: "T3 protocol 2", t3Protocol: 2})
	l.connect()
	th, prompt := l.launch("EDIT: .env")
	limited := th.withScopes("read")
	th.decide(th.card(), "accept")
	prompt.reply()
	require.Contains(t, th.history().Raw, "A simulated change")
	assert.Equal(t, ".env", limited.step("file-change", "completed").Get("text").Str)
	assert.Contains(t, th.ask("/turns/latest/diff").Get("diff").Str, "A simulated change")
	diff := limited.ask("/turns/latest/diff")
	assert.True(t, diff.Get("withheld").Bool())
	assert.Contains(t, diff.Get("diff").Str, ".env")
	assert.NotContains(t, diff.Raw, "A simulated change")
}

func TestWhatACommandPrintsOfACredentialFileNeedsAdmin(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		l.write(l.inProject(".env"), "KEY=swordfish\n")
		th := l.begin()
		limited := th.withScopes("read")
		prompt := th.send("@@run touch a.txt && cat .env")
		th.decide(th.card(), "accept")
		prompt.reply()
		require.Contains(t, th.step("command", "completed").Get("output").Str, "swordfish")
		step := limited.step("command", "completed")
		assert.True(t, step.Get("secret").Bool())
		assert.NotContains(t, step.Raw, "swordfish")
		output := "/steps/" + url.PathEscape(step.Get("id").Str) + "/output"
		assert.Contains(t, th.ask(output).Get("output").Str, "swordfish")
		status, _ := limited.try(http.MethodGet, th.route(output), nil)
		assert.Equal(t, http.StatusForbidden, status)
	}, ownProcess)
}
