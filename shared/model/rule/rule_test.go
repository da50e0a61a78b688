package rule

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/shellrules"
)

const root = "/home/me/my project"

func rules(effect string, commands ...string) (made []Rule) {
	for _, command := range commands {
		words, err := shellrules.ParsePrefix(command)
		if err != nil {
			panic(err)
		}
		made = append(made, Rule{Words: words, Fields: Fields{ID: effect + command, Terms: Terms{Command: command, Effect: effect}}})
	}
	return made
}

func asking(command string) Request {
	return Request{EnvironmentID: "laptop", Blocker: protocol.Blocker{
		Kind: protocol.BlockerApproval, RequestKind: protocol.RequestCommand, Detail: command, Root: root, ProjectID: "project",
	}}
}

func verdict(with []Rule, request Request) string {
	if used := Decide(with, request); len(used) > 0 {
		return used[0].Effect
	}
	return "ask"
}

var (
	standing = append(
		rules(Allow, "npm test", "go", "./gradlew check", "python -m pytest", "make", "git", "uv", "uv run pytest", "find", "sed", "rg", "npx lint-staged"),
		rules(Deny, "make deploy", "git stash", "git commit --no-verify", "go generate ./ops")...)

	covered = []string{
		"npm test", "npm  'test' -- --watch=false", `"npm" te\st`, "go test ./... 2>&1", "./gradlew check", "python -m pytest tests/*.py -k 'a and b'",
		"git diff HEAD~1..HEAD", "go vet '" + root + "/cmd' >/dev/null", "make -C web", "make < input.txt", "uv run pytest",
		"npm test \\\n  -- a", "npm test -- --dir='" + root + "/a'", "sed -i 's/a/b/' f", "git commit -m 'a = b' -c HEAD", "uv sync", `go test -run 'A\d'`,
	}
	onlyReads = []string{"ls", "tail -n 20", "grep -c FAIL", "cd web", "cd '" + root + "'", "echo done"}
	uncovered = []string{
		"npm testx",
		"npm run test",
		"npm",
		"npmx test",
		"NPM test",
		"/tmp/npm test",
		"./npm test",
		"npm te*",
		"npm {test,publish}",
		"touch x",
		"python -m pytest_evil",
		"A=1 npm test",
		"PATH=. npm test",
		"LANG=C npm test",
		"A=1",
		"export A=1",
		"env npm test",
		"npm test $X",
		"npm test $(id)",
		"npm test `id`",
		`npm test "$(id)"`,
		"npm test <(id)",
		"npm test $((1))",
		"f() { npm test; }",
		"npm() { id; }",
		"alias npm=id",
		"for i in 1; do npm test; done",
		"if ls; then npm test; fi",
		"npm test > out",
		"npm test >> out",
		"npm test &> out",
		"npm test >& out",
		"npm test {fd}>/dev/null",
		"npm test <<< x",
		"ls > out",
		"tee out",
		"(npm test &)",
		"coproc npm test",
		"npm test *",
		"cd ..",
		"cd /",
		"cd",
		"cd -",
		"cd ~",
		"pushd /",
		"cd '" + root + "2'",
		"cd '" + root + "/..'",
		"make -C ../other",
		"make -C/etc",
		"make --directory=/etc",
		"go build -o ~/bin/x",
		"npm test --prefix a,/etc",
		"make '" + root + "/a /etc/b'",
		"make .*/x",
		`make ..\\sibling`,
		"make < /etc/passwd",
		"cat /etc/passwd",
		"ls ..",
		"../gradlew check",
		"xargs cat",
		"git push",
		"git reset --hard",
		"git -c alias.x='!id' x",
		"go test .env",
		"make -s deploy",
		"make de*",
		"uv run python -c 1",
		"uv run bash",
		"find . -exec touch x ';'",
		"bash script.sh",
		"bash -c 'npm test' extra",
		"bash -ic 'npm test'",
		"./bash -c 'npm test'",
		"eval npm test",
		"npm test\rid",
		"npm test \"$\\\n(id)\"",
		"npm test $\\\nHOME",
		"echo \"$\\\n(id)\" && npm test",
		"go build -o '.." + root + "/x'",
		`go build -o 'a\b/../../x'`,
		"make ./**/../x",
		"uv run touch x",
		"uv tool run x",
		"go run example.com/x@latest",
		"git -c core.fsmonitor=id status",
		"git rebase --exe=id main",
		"git bisect run id",
		"go test -exec=id .",
		"npm test --script-shell=./x",
		"make 'A!=id'",
		"make --eval=x",
		"sed '1e id' f",
		"rg --pre ./x a",
		"git commit --no-verif",
		"go generate ops/",
		"npx lint-staged 'make deploy'",
	}
)

func TestWhatARuleCovers(t *testing.T) {
	for _, command := range covered {
		assert.Equal(t, Allow, verdict(standing, asking(command)), command)
	}
	for _, command := range append(uncovered, append(onlyReads, "", "npm test '", "npm test &")...) {
		assert.Equal(t, "ask", verdict(standing, asking(command)), command)
	}
	for _, command := range []string{
		"make deploy", "npm test && make deploy prod", "X=1 timeout 9 /usr/bin/make deploy &", `sh -c "git -C web stash"`, "echo $(make 'deploy')", "sudo make deploy",
		"bash -c 'CI=1 make deploy'", "bash -o pipefail -c 'make deploy'", "eval 'make deploy'",
	} {
		assert.Equal(t, Deny, verdict(standing, asking(command)), command)
	}
	assert.Equal(t, "ask", verdict(standing, asking("echo make deploy")))
}

// compound joins parts in any of the ways that a shell runs them all.
func compound(dice *rand.Rand, parts []string) string {
	if len(parts) > 1 {
		cut := 1 + dice.IntN(len(parts)-1)
		joint := []string{" && ", " || ", "; ", " | ", "\n"}[dice.IntN(5)]
		parts = []string{compound(dice, parts[:cut]) + joint + compound(dice, parts[cut:])}
	}
	quoted := "'" + strings.ReplaceAll(parts[0], "'", `'\''`) + "'"
	return []string{parts[0], parts[0], parts[0], "( " + parts[0] + " )", "{ " + parts[0] + "; }", "bash -lc " + quoted}[dice.IntN(6)]
}

func TestNoCommandWithAnUncoveredPartIsAllowed(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[dice.IntN(len(from))] }
	allowed := 0
	const rounds = 3000
	for range rounds {
		parts := []string{pick(covered)}
		for range dice.IntN(4) {
			parts = append(parts, pick(append(covered, onlyReads...)))
		}
		if verdict(standing, asking(compound(dice, parts))) == Allow {
			allowed++
		}
		parts = append(parts, pick(uncovered))
		dice.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		command := compound(dice, parts)
		require.NotEqual(t, Allow, verdict(standing, asking(command)), command)
	}
	assert.Greater(t, allowed, rounds*3/4, "without that part they are allowed, unless they pipe into a shell or an interpreter")
}

func TestWhereARuleReaches(t *testing.T) {
	for want, changes := range map[string][]func(*Rule, *Request){
		Allow: {
			func(r *Rule, _ *Request) { r.EnvironmentID, r.ProjectID = "laptop", "project" },
			func(r *Rule, asked *Request) { r.OutsideSandbox, asked.OutsideSandbox = true, true },
			func(_ *Rule, asked *Request) { asked.Folder, asked.Detail = root+"/web", "npm test ../shared" },
		},
		"ask": {
			func(r *Rule, _ *Request) { r.EnvironmentID = "desktop" },
			func(r *Rule, _ *Request) { r.ProjectID = "other" },
			func(_ *Rule, asked *Request) { asked.OutsideSandbox = true },
			func(_ *Rule, asked *Request) { asked.Truncated = true },
			func(_ *Rule, asked *Request) { asked.Described = true },
			func(_ *Rule, asked *Request) { asked.OnlyInTerminal = true },
			func(_ *Rule, asked *Request) { asked.RequestKind = protocol.RequestTool },
			func(_ *Rule, asked *Request) { asked.Folder = root + "/../other" },
			func(_ *Rule, asked *Request) { asked.Root = "" },
		},
	} {
		for i, change := range changes {
			with, request := rules(Allow, "npm test"), asking("npm test")
			change(&with[0], &request)
			assert.Equal(t, want, verdict(with, request), fmt.Sprint(want, i))
		}
	}
}

func TestOnWindowsNoQuotingIsTrustedToHideAnOperator(t *testing.T) {
	for command, want := range map[string]string{
		`npm test -- "a b" && npm test`: Allow, `npm test \; id`: "ask", `npm test 'a’; id; ‘b'`: "ask", `npm test 'a & id'`: "ask", "npm test # & id": "ask",
		"npm test \\\nid": "ask",
	} {
		request := asking(command)
		request.Root = `C:\work\app`
		assert.Equal(t, want, verdict(standing, request), command)
	}
}

func TestWhatCannotBeAPrefix(t *testing.T) {
	for _, typed := range []string{"", "a; b", "a | b", "a > b", "A=1 a", "a $b", "a *", "a &", "'"} {
		_, err := shellrules.ParsePrefix(typed)
		assert.Error(t, err, typed)
	}
	for want, prefixes := range map[bool][]string{
		true: {
			"bash", "/bin/sh -c", "zsh -l", "python3.12", "python -m", "python -W ignore", "node -e", "ruby", "env", "env A=1", "xargs", "timeout 60", "nohup sh",
			"npx", "npx --yes", "uv run", "uv run python", "bundle exec", "deno eval", "eval", "ssh host", ".",
			"ruby3.2", "bash +x", "cross-env CI=1", "go run", "docker run", "docker compose exec web", "pipx run",
		},
		false: {"bash scripts/check.sh", "python -m pytest", "node --test", "npx vitest", "timeout 60 make", "uv run pytest", "bun test", "make", "go run .", "go run ./cmd/x"},
	} {
		for _, typed := range prefixes {
			assert.Equal(t, want, rules(Allow, typed)[0].Words.RunsAnything(), typed)
		}
	}
}

func TestTheRuleThatFitsACard(t *testing.T) {
	for command, want := range map[string]string{
		"npm test -- --watch": "npm test", "cd web && npm run lint | tail": "npm run lint", "bash -lc 'go test ./...'": "go test", "pytest tests": "pytest",
		"python -m pytest -q": "python -m pytest", "uv run pytest -x": "uv run pytest", "'./my script.sh' a": "'./my script.sh'", "git commit -m x": "git commit",
		"git -C web commit": "git -C web commit", "pnpm -r test": "pnpm -r test", "make": "make", "go run . a": "go run .", "node --test a": "node --test",
		"make test V=1": "", "docker run alpine id": "",
		"git push": "", "npm test && make": "", "python -c 1": "", "npm test > out": "",
	} {
		fitting, exists := Fitting(asking(command), Allow)
		if !exists {
			fitting.Command = ""
		}
		assert.Equal(t, want, fitting.Command, command)
	}
}
