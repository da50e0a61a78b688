//go:build linux

package agents

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// fillWithSource copies Go's own source into the project, over and over, each copy of a file a little different. It returns their paths.
func (l *laptop) fillWithSource(files int) (paths []string, bytes int) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(l.t, err)
	source := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	for round := 0; len(paths) < files; round++ {
		require.NoError(l.t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || len(paths) == files || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			data, err := fs.ReadFile(source, name)
			paths = append(paths, l.inProject(fmt.Sprint("copy", round, "/", name)))
			l.write(paths[len(paths)-1], fmt.Sprint(string(data), round, "\n"))
			bytes += len(data)
			return err
		}))
	}
	return paths, bytes
}

// fillWithModule copies one of the modules that this program is built from.
func (l *laptop) fillWithModule(module string) (paths []string, bytes int) {
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	require.NoError(l.t, err)
	source := os.DirFS(strings.TrimSpace(string(folder)))
	require.NoError(l.t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		data, err := fs.ReadFile(source, name)
		paths = append(paths, l.inProject(name))
		l.write(l.inProject(name), string(data))
		bytes += len(data)
		return err
	}))
	return paths, bytes
}

// TestMeasureGrowthOfAFolder times review, undo and shipping.
func TestMeasureGrowthOfAFolder(t *testing.T) {
	table := newFigures(t)
	for _, size := range []struct {
		module  string
		changed int
	}{{"golang.org/x/sys", 20}, {"modernc.org/libc", 200}, {"", 200}} {
		inTurn(t, path.Base(cmp.Or(size.module, "generated")), func(t *testing.T) {
			l := inOneRepository(t)
			w := workload{stopwatch: stopwatch{table, l}, changed: size.changed}
			var bytes int
			if size.module == "" {
				w.paths, bytes = l.fillWithSource(50_000)
			} else {
				w.paths, bytes = l.fillWithModule(size.module)
			}
			l.shell("git -c core.compression=1 add -A && git -c gc.auto=0 commit -qm Source && git config gc.auto 0 && git checkout -qb work && sync")
			l.shell(`git clone -q --bare --shared . "$HOME/remote.git" && git remote add origin "$HOME/remote.git"`)
			w.note("repository", "%s", cmp.Or(size.module, "copies of Go's source"))
			w.note("files, and those changed", "%d (%d MiB), %d", len(w.paths), bytes>>20, size.changed)
			w.once("the first turn, with its checkpoint", func() { w.thread = l.begin() })
			require.Empty(t, w.thread.read().Get("checkout.undoProblem").Str)
			w.review()
			w.answer()
			w.ship()
			w.undo()
			w.note("checkpoints on disk", "%s MiB", l.shell("du -sm "+l.stateDir()+"/checkpoints | cut -f1"))
			w.notePeaks()
		})
	}
}

// workload is a thread at work in a repository.
type workload struct {
	stopwatch
	thread          thread
	paths           []string
	changed, rounds int
}

// edit adds a line to files all over the repository, and makes a new one.
func (w *workload) edit() {
	w.rounds++
	for i := range w.changed {
		name := w.paths[i*len(w.paths)/w.changed]
		text, err := os.ReadFile(name)
		require.NoError(w.l.t, err)
		w.l.write(name, fmt.Sprintln(string(text), "// edit", w.rounds))
	}
	w.l.write(w.l.inProject(fmt.Sprint("new", w.rounds)), "new\n")
}

// block has the agent wait for an approval, with files changed since its turn began.
func (w *workload) block() (command, gjson.Result) {
	prompt := w.thread.send(w.l.runs("touch made"))
	card := w.l.card()
	w.edit()
	return prompt, card
}

func (w *workload) review() {
	l, th := w.l, w.thread
	prompt, card := w.block()
	th.decide(card, "decline")
	prompt.reply()
	l.shell("git status")
	w.often("git status and git diff --numstat, for comparison", func() { l.shell("git status --porcelain; git diff --numstat main") })
	w.often("the list of changes", func() { th.ask("/changes") })
	w.often("one file's diff", func() { th.ask("/changes/diff", "path", w.paths[0]) })
	w.often("a new file's diff", func() { th.ask("/changes/diff", "path", "new1") })
	w.often("git diff, for comparison", func() { l.shell("git diff main") })
	w.often("agentctl diff", func() { l.result("diff") })
	w.often("agentctl diff --stat", func() { l.result("diff", "--stat") })
	w.often("a turn's receipt", func() { th.ask("/turns/latest/receipt") })
	w.often("one file's diff in a turn", func() { th.ask("/changes/diff", "turnId", "latest", "path", w.paths[0]) })
	w.often("agentctl diff --turn", func() { l.result("diff", "--turn") })
	w.often("a folder's files", func() { th.ask("/files") })
	w.often("a file", func() { th.ask("/files", "path", w.paths[0]) })
	w.often("completing a file's name", func() { th.ask("/completions", "word", "@linuxgo") })
}

func (w *workload) answer() {
	th := w.thread
	for _, decision := range []string{"decline", "accept"} {
		var prompt command
		var card gjson.Result
		w.prepared(decision+", until the agent has it (only accept takes a checkpoint)", func() {
			if prompt.id != "" {
				prompt.reply()
			}
			prompt, card = w.block()
		}, func() {
			th.accepted(th.post(th.route("/approvals/"+card.Get("key").Str), with(object{"decision": decision}))).soon()
		})
		prompt.reply()
	}
}

func (w *workload) ship() {
	l, th := w.l, w.thread
	w.often("what can be shipped", func() { th.status() })
	commit := func() {
		th.ship("commit", object{"message": "More", "state": th.ask("/changes").Get("state").Str}).soon()
	}
	w.once("git commit, for comparison", func() { l.shell("git add -A && git commit -qm More") })
	w.prepared("a commit of what was reviewed", w.edit, commit)
	w.once("a push", func() { th.ship("push").soon() })
	var apart thread
	w.once("a thread in a new worktree, until its first reply", func() { apart = l.begin(inWorktree(object{})) })
	l.write(filepath.Join(apart.worktree(), "apart"), "new\n")
	w.often("the list of changes there", func() { apart.ask("/changes") })
	apart.ship("commit", object{"message": "Apart"}).soon()
	w.once("a merge", func() { apart.ship("merge").soon() })
	w.once("removing the worktree", func() { apart.archive(object{}).soon() })
}

func (w *workload) undo() {
	l, th := w.l, w.thread
	w.prepared("agentctl undo of a turn", func() {
		prompt, card := w.block()
		th.decide(card, "decline")
		prompt.reply()
	}, func() { l.result("undo", "--thread", th.threadID, "--token", l.token, "--yes") })
	id := th.ask("/checkpoints").Get("checkpoints.0.id").Str
	l.shell("rm -rf ./*")
	w.once("restoring every file", func() { th.restore(id).soon() })
	w.once("the first list of changes after that", func() { th.ask("/changes") })
	w.often("a later one", func() { th.ask("/changes") })
}
