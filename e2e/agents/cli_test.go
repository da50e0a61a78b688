//go:build linux

package agents

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"agentcontroller/e2e/processtest"
)

// cliIn runs agentctl in a folder, with the token that the gateway left for it.
func (l *laptop) cliIn(folder string, args ...string) *processtest.Process {
	command := exec.Command(filepath.Join(built, "agentctl"), args...)
	command.Dir = folder
	command.Env = l.environ
	return processtest.Start(l.t, command)
}

func (l *laptop) cli(args ...string) *processtest.Process { return l.cliIn(l.project, args...) }

func (l *laptop) result(args ...string) string { return l.cli(args...).Exits(0).Stdout.String() }

func (l *laptop) cliThread(args ...string) thread {
	return thread{l, strings.TrimSpace(l.result(append([]string{"new", "--no-wait"}, args...)...))}
}

func TestADaysWorkFromTheCommandLine(t *testing.T) {
	inEachRepository(t, func(t *testing.T, l *laptop) {
		assert.Contains(t, l.result("new", "--title", "First Task", l.says("zanzibar")), "zanzibar")
		const harm = "rm notes.txt && echo fresh > new.txt"
		th := l.cliThread(l.runs(harm))
		assert.Contains(t, l.cli("wait").Exits(3).Stdout.String(), harm)
		th.decide(th.card(), "accept")
		assert.Equal(t, "Done.\n", l.result("wait", "--timeout", "90"))
		if l.t3Protocol > 0 {
			l.shell(harm)
		}

		assert.Contains(t, l.result("show"), "$ ")
		assert.Contains(t, l.result("show", "--thread", " first  TASK"), "> "+l.says("zanzibar")+"\n")
		assert.Equal(t, th.threadID, gjson.Get(l.result("show", "--json", "--thread", th.threadID[len("thread_"):][:8]), "thread.id").Str)
		assert.Contains(t, l.result("search", "Zanzibar"), `"First Task"`)
		assert.Empty(t, l.result("search", "--thread", th.threadID, "zanzibar"))

		assert.Equal(t, "# added: new.txt\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+fresh\n", l.result("diff", "./new.txt"))
		assert.Equal(t, "added    +1 -0  new.txt\ndeleted  +0 -2  notes.txt\n2 files  +1 -2  \n", l.result("diff", "--stat"))
		l.cli("undo", "--yes").Exits(1).Prints("agentctl login")
		l.cli("undo", "--token", l.token).Exits(2).Prints(`(?s)bring back +notes.txt.*delete +new.txt.*--yes`)
		back := l.cli("undo", "--token", l.token, "--yes").Exits(0).Prints(`take this back: agentctl (.*)`)
		assert.Empty(t, l.result("diff"))
		assert.Equal(t, "There is nothing to undo.\n", l.result("undo", "--token", l.token, "--yes"))
		l.result(append(strings.Fields(back), "--token", l.token, "--yes")...)
		assert.NoFileExists(t, l.inProject("notes.txt"))
	})
}

func TestSendAndFollowStreamAndAnInterruptEndsTheWait(t *testing.T) {
	onEach(t, func(t *testing.T, l *laptop) {
		l.result("new", l.says("hello"))
		follower := l.cli("follow", "--json")
		follower.Prints(`"state":"done"`)

		sender := l.cli("send", "@@hold one")
		sender.Prints(`\nfirst`)
		follower.Prints(`"text":"first ?"`)
		assert.Empty(t, sender.Stdout.String(), "a pipe gets only the whole reply")
		l.cli("wait", "--timeout", "1s").Exits(5)
		queued := l.cli("send", l.says("second"))
		queued.Prints("Sending to")
		l.model.Release("one")
		assert.Equal(t, "first last\n", sender.Exits(0).Stdout.String())
		assert.NotContains(t, queued.Exits(0).All(), "last", "it shows only its own turn")

		follower.Prints(`"role":"assistant","kind":"message","text":"second`)
		var said string
		for _, text := range gjson.Get(follower.Stdout.String(), `..#(role=="assistant")#.text`).Array() {
			said += text.Str
		}
		assert.Equal(t, "hellofirst lastsecond", said)

		l.result("send", "--no-wait", "@@hold two")
		assert.Contains(t, l.result("interrupt"), "Interrupted")
		assert.Contains(t, l.cli("wait").Exits(1).Stdout.String(), "interrupted")
		assert.Contains(t, l.result("interrupt"), "no running turn")

		l.killConnector()
		follower.Prints(`"state":"unreachable"`)
		l.cli("wait", "--timeout", "1s").Exits(4)
		l.gateway.Kill()
		l.cli("wait").Exits(4)
		l.serve()
		l.startConnector()
		l.result("send", l.says("again"))
		follower.Prints(`"role":"assistant","kind":"message","text":"again`)
		follower.Interrupt()
	}, ownProcess)
}

func TestTheFolderChoosesTheThreadAndTheRule(t *testing.T) {
	l := inOneRepository(t)
	other := filepath.Join(l.home, "other")
	l.makeRepository(other)
	l.start("project", "add", other).Exits(0)
	until(t, "both projects are listed", func() bool { return l.snapshot().Get("projects.#").Int() == 2 })
	apart := l.cliThread("--worktree", l.says("apart"))
	l.result("wait")
	l.cliIn(other, "show").Exits(1).Prints(`"other" has no thread yet`)
	l.cliIn(l.home, "new", "hello").Exits(1).Prints(`(?s)in no project.*other`)
	l.shell("mkdir docs")
	l.cli("new", "--project", "docs", "hello").Exits(1).Prints(`no project "docs"`)
	l.cli("new", "--agent", "nobody", "hello").Exits(1).Prints("Choose from: " + l.instanceID)
	l.cliIn(l.home, "new", "--project", "Other", "--agent", strings.ToUpper(l.instanceID), "--title", "Elsewhere", l.says("there")).Exits(0)
	l.result("new", "--title", "In place", l.says("here"))

	worktree := apart.get(apart.route("")).Get("thread.worktreePath").Str
	for folder, title := range map[string]string{l.project: "In place", l.home: "In place", other: "Elsewhere", worktree: l.says("apart")} {
		assert.Equal(t, title, gjson.Get(l.cliIn(folder, "show", "--json").Exits(0).Stdout.String(), "thread.title").Str, folder)
	}
	assert.Contains(t, l.result("__complete", "send", "--thread", ""), apart.threadID+"\t"+l.says("apart")+"\n")

	l.result("rules", "allow", "--token", l.token, "--for", "7d", "touch", "a b")
	assert.Regexp(t, `allow +touch 'a b' +0 +in my project 项目 on .*, until `, l.result("rules"))
	assert.NotContains(t, l.result("rules", "--thread", "Elsewhere"), "touch")
	l.result("send", l.runs("touch 'a b'"))
	assert.FileExists(t, l.inProject("a b"))
	l.result("rules", "remove", "--token", l.token, "touch", "a b")
	assert.Contains(t, l.result("rules"), "There is no rule")
}

func TestADiffOfManyFilesCanBeAppliedAndKeepsSecrets(t *testing.T) {
	l := inOneRepository(t)
	l.result("new", l.says("hello"))
	l.shell(`for n in $(seq 130); do echo $n > "file $n"; done; printf 'a\r\nb' > 说明.txt; seq 60000 > long; echo 2 >> notes.txt; echo KEY=hunter2 > .env`)
	patch := l.result("diff")
	assert.NotContains(t, patch, "hunter2")
	l.write("all.patch", patch)
	assert.Empty(t, l.shell(`git apply --reverse "$HOME/all.patch" && rm .env && git status --porcelain`))
}

func TestTopAnswersPromptsAndOpensAfterALogin(t *testing.T) {
	l := inOneRepository(t)
	top := l.openTerminal(l.project, filepath.Join(built, "agentctl"), "top")
	top.displays("Nothing needs you")
	l.cliThread("--title", "Tidy \x1b[2J up", l.runs("touch made"))
	top.displays("1 needs you")
	// A key is ignored while its card is new.
	pressUntil := func(key, shown string) {
		until(t, "the terminal shows "+shown, func() bool {
			screen := top.screen()
			if !strings.Contains(screen, shown) {
				top.press(key)
			}
			return strings.Contains(screen, shown)
		})
	}
	pressUntil("y", "type this code: ")
	_, code, _ := strings.Cut(top.screen(), "type this code: ")
	assert.NoFileExists(t, l.inProject("made"))
	l.post("/v1/logins/"+strings.Fields(code)[0]+"/confirm", nil)
	top.displays("Logged in")
	top.press("y")
	top.displays("1 ready")
	assert.FileExists(t, l.inProject("made"))
	assert.NoFileExists(t, filepath.Join(l.stateDir(), "login.json"))

	top.press("Enter")
	top.displays("$ touch made")
	top.press("p", "@@say pineapple", "Enter")
	top.displays("\n  pineapple")
	l.gateway.Kill()
	top.displays("Not up to date")
	l.serve()
	top.displays("1 ready")

	top.press("q", "q")
	top.ends()
	assert.NotEmpty(t, l.get("/v1/tokens").Get(`tokens.#(label%"agentctl top*").revokedAt`).Str)
}

func TestAThreadIsFoundAmongManyWhetherItIsRecentOrNot(t *testing.T) {
	l := only(t, subjects[1])
	l.connect()
	var threads []thread
	for i := range 70 {
		threads = append(threads, l.begin(object{"title": fmt.Sprint("Task ", i, ".")}))
	}
	chosen := func(args ...string) string {
		return gjson.Get(l.result(append([]string{"show", "--json"}, args...)...), "thread.id").Str
	}
	assert.Equal(t, threads[69].threadID, chosen())
	assert.Equal(t, threads[0].threadID, chosen("--thread", threads[0].threadID))
	assert.Equal(t, threads[1].threadID, chosen("--thread", "task 1."))
	threads[2].send(l.says("again")).reply()
	until(t, "it is the most recent", func() bool {
		return l.get(l.path("/snapshot?recent=1&limit=1")).Get("snapshot.threads.0.id").Str == threads[2].threadID
	})
	assert.Equal(t, threads[2].threadID, chosen())
}
