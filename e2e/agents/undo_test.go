//go:build linux

package agents

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// everything describes each file, link and folder of the project, apart from .git.
func (l *laptop) everything() string {
	return l.shell(`find . -path ./.git -prune -o -printf '%p %y %m %l\n' | sort; find . -path ./.git -prune -o -type f -exec sha256sum {} + | sort`)
}

// gitState is what no checkpoint may touch.
func (l *laptop) gitState() string {
	return l.shell(`sha256sum .git/index; git for-each-ref; git stash list`)
}

func (th thread) restore(checkpointID string) command {
	return th.accepted(th.post(th.route("/checkpoints/"+checkpointID+"/restore"), with(object{})))
}

func (l *laptop) consequence() (said gjson.Result) {
	l.t.Helper()
	until(l.t, "the card has its consequence", func() bool {
		said = l.card().Get("consequence")
		return said.Exists() && said.Get("undo").Str != "pending"
	})
	return said
}

func TestABadApprovalIsUndoneByteForByte(t *testing.T) {
	inEachRepository(t, func(t *testing.T, l *laptop) {
		l.shell(`echo stashed >> notes.txt && git stash -q && echo staged >> notes.txt && git add notes.txt && echo more >> notes.txt
			mkdir -p data/deep empty && head -c 3000000 /dev/urandom > data/deep/db.bin && printf 'a\r\nb\r\n' > 'data/说明 书.csv'
			printf '#!/bin/sh\n' > ./-run && chmod 750 ./-run && ln -s ../nowhere link`)
		th := l.begin()
		before, git := l.everything(), l.gitState()

		th.allow("rm -rf ./*", func(gjson.Result) {
			said := l.consequence()
			assert.Equal(t, "all", said.Get("undo").Str)
			assert.Regexp(t, "^Deletes `-run` and \\d more: \\d files, \\d in Git. Undo covers them.$", said.Get("text").Str)
		})
		require.NoDirExists(t, l.inProject("data"))
		listed := th.ask("/checkpoints").Get("checkpoints")
		require.Equal(t, `["approval","turn","turn"]`, listed.Get("#.reason").Raw)
		assert.Equal(t, "rm -rf ./*", listed.Get("0.label").Str)
		id := listed.Get("0.id").Str

		l.shell("echo new > since.txt")
		deleted := l.everything()
		preview := th.ask("/checkpoints/" + id)
		assert.Contains(t, preview.Get("bringsBack").Raw, "data/deep/db.bin")
		assert.Equal(t, `["since.txt"]`, preview.Get("deletes").Raw)
		assert.Equal(t, deleted, l.everything(), "a preview changes nothing")

		status, _ := th.withScopes("read", "send").try(http.MethodPost, th.route("/checkpoints/"+id+"/restore"), with(object{}))
		assert.Equal(t, http.StatusForbidden, status)
		restored := th.restore(id).reaches("completed").Get("restored")
		assert.Equal(t, before, l.everything())
		assert.Equal(t, git, l.gitState())

		th.send(l.says("again")).reply()
		th.send(l.says("once more")).reply()
		prompts := th.history().Get(`#(role=="user")#.text`).Array()
		assert.Contains(t, prompts[len(prompts)-2].Str, "the user restored this folder")
		assert.Equal(t, l.says("once more"), prompts[len(prompts)-1].Str, "it is told once")

		th.restore(restored.Get("undoCheckpointId").Str).reaches("completed")
		assert.Equal(t, deleted, l.everything(), "a restore can itself be undone")
	})
}

func TestACardThatIsAllowedInTheTerminalKeepsItsWord(t *testing.T) {
	l := hookedLaptop(t)
	l.write(l.inProject("data/db"), "precious")
	term := l.plainClaude(l.project)
	card := term.asks("rm -r data")
	th := thread{l, card.Get("threadId").Str}
	require.Equal(t, "all", l.consequence().Get("undo").Str)
	th.decide(card, "decline")
	th.shows("latestTurn.state", "completed")
	assert.Empty(t, th.ask("/checkpoints").Get("checkpoints").Array(), "what was declined needs none")

	term.asks("rm -rf data")
	require.Equal(t, "all", l.consequence().Get("undo").Str)
	term.press("Enter")
	th.replies("Done")
	require.NoDirExists(t, l.inProject("data"))
	listed := th.ask("/checkpoints").Get("checkpoints")
	require.Equal(t, `["rm -rf data"]`, listed.Get("#.label").Raw)
	th.restore(listed.Get("0.id").Str).reaches("completed")
	assert.FileExists(t, l.inProject("data/db"))
}

func TestARestoreWaitsForNoAgentAndRunsOnce(t *testing.T) {
	inEachRepository(t, func(t *testing.T, l *laptop) {
		th := l.begin()
		id := th.ask("/checkpoints").Get("checkpoints.0.id").Str
		other, working := l.launch(l.runs("touch made"))
		card := l.card()
		l.shell("echo changed > notes.txt")
		assert.NotEmpty(t, th.ask("/checkpoints/"+id).Get("obstacle").Str)
		assert.Equal(t, "agent_working", th.restore(id).reaches("failed").Get("code").Str)
		assert.Equal(t, "changed", l.shell("cat notes.txt"))

		other.decide(card, "decline")
		working.reply()
		request := with(object{})
		first := th.accepted(th.post(th.route("/checkpoints/"+id+"/restore"), request))
		first.reaches("completed")
		l.shell("echo later > notes.txt")
		assert.Equal(t, first.id, th.post(th.route("/checkpoints/"+id+"/restore"), request).Get("command.id").Str)
		assert.Equal(t, "later", l.shell("cat notes.txt"))
		assert.Equal(t, "checkpoint_not_found", th.restore("cp_none").reaches("failed").Get("code").Str)
	})
}

func TestACleanIsUndoneAfterTheIgnoreFileHasChanged(t *testing.T) {
	l := inOneRepository(t)
	l.shell(`echo node_modules/ >> .gitignore && git commit -qam Ignore && mkdir -p data build node_modules/x && echo rows > data/db && echo mine > build/page
		echo code > node_modules/x/index.js && git init -q nested && echo theirs > nested/file`)
	th := l.begin()
	th.allow("git clean -xdff", func(gjson.Result) {
		said := l.consequence()
		assert.Equal(t, "some", said.Get("undo").Str)
		assert.Equal(t, `["nested/","node_modules/"]`, said.Get("notCovered").Raw)
	})
	checkpoint := th.ask("/checkpoints").Get("checkpoints.0")
	assert.JSONEq(t, `[{"path":"nested/","reason":"repository"},{"path":"node_modules/","reason":"generated"}]`, checkpoint.Get("leftOut").Raw)

	l.shell(`echo build/ > .gitignore && mkdir -p build node_modules && echo other > build/page && echo installed > node_modules/new.js`)
	th.restore(checkpoint.Get("id").Str).reaches("completed")
	assert.Equal(t, "data/\nnode_modules/\nrows\nmine\ninstalled", l.shell("cat .gitignore data/db build/page node_modules/new.js"))
}

func TestARestoreThatIsKilledHalfwayCanBeFinishedOrUndone(t *testing.T) {
	for _, way := range []string{"finished", "undone"} {
		t.Run(way, func(t *testing.T) {
			l := inOneRepository(t)
			for i := range 4000 {
				l.write(l.inProject(fmt.Sprintf("data/%04d", i)), fmt.Sprint("row ", i))
			}
			th := l.begin()
			whole := l.everything()
			id := th.ask("/checkpoints").Get("checkpoints.0.id").Str
			l.shell("rm -r data && echo kept > since.txt")
			deleted := l.everything()

			cut := th.restore(id)
			for _, err := os.Stat(l.inProject("data/0010")); err != nil; _, err = os.Stat(l.inProject("data/0010")) {
				require.NoError(t, t.Context().Err())
			}
			l.killConnector()
			require.NoFileExists(t, l.inProject("data/3999"))
			l.startConnector()
			result := cut.reaches("failed")
			assert.Contains(t, result.Get("reason").Str, "halfway")
			assert.Equal(t, id, th.ask("/checkpoints").Get("checkpoints.0.unfinished").Str)

			wanted := whole
			if way == "undone" {
				id, wanted = result.Get("restored.undoCheckpointId").Str, deleted
			}
			th.restore(id).reaches("completed")
			assert.Equal(t, wanted, l.everything())
			assert.NotContains(t, th.ask("/checkpoints").Raw, "unfinished")
		})
	}
}

func TestACheckpointThatFailsStrandsNoAgentAndTheCardSaysSo(t *testing.T) {
	l := inOneRepository(t)
	l.write(l.stateDir()+"/checkpoints", "a file in the way of the folder")
	th := l.begin()
	until(t, "the thread says so", func() bool { return th.read().Get("checkout.undoProblem").Str != "" })
	th.allow("touch made", func(gjson.Result) {
		assert.Contains(t, l.consequence().Get("text").Str, "Undo is not available")
	})
	assert.FileExists(t, l.inProject("made"))

	require.NoError(t, os.Remove(l.stateDir()+"/checkpoints"))
	th.send(l.says("again")).reply()
	th.shows("checkout.undoProblem", "")
	assert.Len(t, th.ask("/checkpoints").Get("checkpoints").Array(), 1)
}

func TestAPromptThatWaitedInTheQueueGetsTheFilesOfItsOwnStart(t *testing.T) {
	l := inOneRepository(t)
	th := l.begin()
	first := th.send(l.runs("echo first > made"))
	card := l.card()
	second := th.send(l.says("second"))
	second.reaches("dispatched")
	th.decide(card, "accept")
	first.reply()
	second.reply()
	id := th.ask("/checkpoints").Get(`checkpoints.#(label%"*second").id`).Str
	assert.Equal(t, `[]`, th.ask("/checkpoints/"+id).Get("deletes").Raw)
}

func TestAFolderWithNoGitHasUndoAndOutlivesADisconnect(t *testing.T) {
	l := inOneRepository(t)
	l.shell("rm -rf .git")
	th := l.begin()
	before := l.everything()
	th.shows("checkout.git", "false")
	assert.Equal(t, "Conflict not_a_repository", th.refusal("/changes"))
	th.allow("rm notes.txt", func(gjson.Result) {
		assert.Equal(t, "Deletes `notes.txt`: 1 file, not in Git. Undo covers it.", l.consequence().Get("text").Str)
	})
	assert.Equal(t, `["notes.txt","deleted",2]`, th.ask("/changes", "turnId", "latest").Get("files.0.[path,status,deletions]").Raw)
	id := th.ask("/checkpoints").Get("checkpoints.0.id").Str

	l.connector.Kill()
	l.start("disconnect", "--yes").Exits(0)
	l.gateway.Kill()
	l.emptyGateway()
	l.addStandIn()
	l.connect()
	next := l.begin()
	assert.Contains(t, next.ask("/checkpoints", "scope", "folder").Get("checkpoints.#.id").Raw, id)
	next.restore(id).reaches("completed")
	assert.Equal(t, before, l.everything())
}
