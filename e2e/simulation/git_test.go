package simulation

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"agentcontroller/shared/model/command"
	"agentcontroller/shared/protocol"
)

// repository is a shared folder with a thread of its own, and the real git. Virtual time stands still while that runs.
// The machine's lock guards its counts.
type repository struct {
	*machine
	folder, threadPath, checkpointID string
	// notes is what its user last wrote in a file that Git ignores, and reverted counts the times that they have found that undone.
	notes    string
	reverted int
}

// addRepository makes a branch that has diverged from main, and an empty remote.
func (m *machine) addRepository() string {
	r := &repository{machine: m, folder: filepath.Join(m.home, "repository")}
	m.repository = r
	require.NoError(m.t, os.Mkdir(r.folder, 0o700))
	m.warn(
		os.WriteFile(
			filepath.Join(m.home, ".gitconfig"),
			[]byte("[user]\nname = "+m.name+"\nemail = "+m.name+"@example.com\n[maintenance]\nauto = false\n"),
			0o600,
		),
	)
	r.write(".gitignore", "notes.txt\n")
	for _, words := range []string{
		"init --template= --bare ../remote.git", "init --template= -b main", "remote add origin ../remote.git", "add .", "commit -m first",
		"commit --allow-empty -m ahead", "checkout -b work HEAD~", "commit --allow-empty -m aside",
	} {
		r.git(strings.Fields(words)...)
	}
	r.write("notes.txt", r.notes)
	return r.folder
}

func (r *repository) git(args ...string) string {
	git := exec.Command("git", args...)
	git.Dir, git.Env = r.folder, r.options.AgentEnvironment
	printed, err := git.CombinedOutput()
	if err != nil {
		r.t.Errorf("git %s: %v: %s", args, err, printed)
	}
	return string(printed)
}

func (r *repository) write(name, text string) {
	r.warn(os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o600))
}

func (r *repository) startThread(agent, projectID string) {
	launch := r.launchOf(agent, "hello")
	launch["projectId"] = projectID
	r.threadPath = r.path("/threads/" + r.owner.must("POST "+r.path("/threads"), launch).Get("threadId").Str)
	r.sleep(time.Second)
	r.checkpointID = r.owner.must("GET "+r.threadPath+"/checkpoints", nil).Get("checkpoints.0.id").Str
}

// edit is its user, who keeps working. So a second commit would find something to commit, and a second restore something to undo.
func (r *repository) edit(alsoCode bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if found, _ := os.ReadFile(filepath.Join(r.folder, "notes.txt")); string(found) != r.notes { // one that is gone counts too
		r.reverted++
	}
	r.notes += "."
	if r.write("notes.txt", r.notes); alsoCode {
		r.write("code.txt", r.notes)
	}
}

// ship takes some of four steps, each when the last has ended.
func (s story) ship() {
	if s.laptop.own == nil || s.laptop.own.repository == nil {
		return
	}
	r := s.laptop.own.repository
	for number, action := range []string{protocol.GitMerge, protocol.GitCommit, protocol.GitPush, "restore"} {
		if !s.luck.chance(.7) {
			continue
		}
		step := story{s.account, s.luck, s.mark(action, number), s.requestID + "-" + action}
		route, body := "POST "+r.threadPath+"/git", object{"action": action}
		switch action {
		case protocol.GitCommit, protocol.GitMerge:
			body["message"] = step.marked
		case "restore":
			route, body = "POST "+r.threadPath+"/checkpoints/"+r.checkpointID+"/restore", object{}
		}
		r.edit(action == protocol.GitCommit)
		id := step.submit(s.owner, route, body)
		for id != "" && s.sleep(time.Second) && !s.hasEnded(id) {
			r.edit(action == protocol.GitCommit)
		}
		r.edit(false)
	}
}

// hasEnded reads the table itself, which costs less than a request.
func (h *history) hasEnded(commandID string) bool {
	stored, _ := h.table.Get(h.life, command.Key(commandID)) // one that is lost is found by the checks
	return command.Status(gjson.GetBytes(stored.Data, "status").Str).Final()
}

func (c *audit) checkRepository() {
	if c.laptop.own == nil || c.laptop.own.repository == nil {
		return
	}
	r := c.laptop.own.repository
	commits := strings.Split(r.git("log", "--all", "--format=%s %H"), "\n")
	restores := where(c.commands, "intent.type", command.TypeRestore)
	c.expect(r.reverted <= len(restores), trueEnd, "%d restores have undone the user's work %d times", len(restores), r.reverted)
	for _, shown := range append(where(c.commands, "intent.type", command.TypeGit), restores...) {
		status, action := command.Status(shown.Get("status").Str), shown.Get("intent.git.action").Str
		// done has what it has brought about, each with the commit that it must name.
		var done []string
		switch action {
		case protocol.GitCommit, protocol.GitMerge:
			done = slices.DeleteFunc(slices.Clone(commits), func(line string) bool { return !strings.HasPrefix(line, shown.Get("intent.git.message").Str+" ") })
		case protocol.GitPush:
			done = strings.Fields(r.git("-C", "../remote.git", "for-each-ref", "--format=%(objectname)"))
		default:
			action, done = "restore", make([]string, r.reverted)
		}
		c.saw("git", action, string(status))
		isTrue := len(done) == 0
		switch {
		case status == command.Completed:
			isTrue = len(done) == 1 && strings.HasSuffix(done[0], shown.Get("result.git.commit").Str)
		case status == command.Unknown:
			isTrue = len(done) <= 1 && (c.laptop.lostJournal || action == protocol.GitPush)
		case shown.Get("result.restored").Exists(): // it says that it stopped halfway
			isTrue = true
		}
		c.expect(isTrue, trueEnd, "%s (%s) is %s with %s, and has done %q", shown.Get("id"), action, status, shown.Get("result").Raw, done)
	}
}
