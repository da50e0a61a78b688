package shellrules

import (
	"slices"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// The programs that are known only to read.

// alwaysRead have no argument that makes them write or run anything.
const alwaysRead = "ls cat head tail wc pwd cd echo true false which type whoami id groups uname basename dirname realpath readlink stat du df " +
	"nl tac rev cut tr paste column fold comm cmp diff grep egrep fgrep md5sum sha1sum sha256sum sha512sum shasum cksum od hexdump strings " +
	"seq sleep ps pgrep free uptime nproc lscpu lsblk"

// tellVersions are asked for no more than that.
const tellVersions = "node npm pnpm yarn bun deno python python3 pip pip3 uv ruby perl php java javac rustc cargo gcc g++ clang make cmake git docker psql tsc bash"

// reader says when a call only reads: it starts with these words, and has none of the refused flags, also abbreviated.
type reader struct {
	words, refused string
	// test, if set, must also hold for the arguments after those words.
	test func(args []string) bool
}

const gitWriters = "--output --ext-diff --textconv --filters --open-files-in-pager --help"

var knownReaders = []reader{
	{"rg", "--pre --hostname-bin", nil},
	{"find", "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls", nil},
	{"fd", "-x -X --exec --exec-batch", nil},
	{"sort", "-o --output --compress-program", nil},
	{"tree", "-o -R", nil},
	{"file", "-C --compile", nil},
	{"uniq|xxd", "", atMostOperands(1)},
	{"base64", "-o --output", nil},
	{"hostname", "-F --file -b --boot", atMostOperands(0)},
	{"date", "", each(`^(\+.*|-u|--utc|-R|-I\w*|--iso-8601(=\w+)?)$`)},
	{"printf|test|[", "-v", nil},
	{"command -v", "", nil},
	{"jq", "-f --from-file", none(`\benv\b|\$ENV`)},
	{"sed", "", sedOnlyPrints},
	{"awk", "", awkOnlyPrints},
	{"unzip -l", "", none(`^-`)},
	{"tar -tf|-tzf|-tvf|tf|tzf|tvf", "", none(`^-|:`)},
	{"lsof", "-D", none(`^\+[Dm]`)},

	{
		"git status|log|diff|show|blame|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|cat-file|merge-base|show-ref|for-each-ref|name-rev|diff-tree|check-ignore|count-objects|cherry",
		gitWriters,
		nil,
	},
	{"git grep", "-O " + gitWriters, nil},
	{"git stash list|show", gitWriters, nil},
	{"git reflog", gitWriters, none(`^(expire|delete|drop|write)$`)},
	{"git branch", "", listsRefs(`^(-[arv]+|--all|--remotes|--verbose|--show-current|--sort=.*|--format=.*|--no-color)$`)},
	{"git tag", "", listsRefs(`^(-n\d*|--sort=.*|--format=.*)$`)},
	{"git remote", "", each(`^(-v|--verbose)$`)},
	{"git remote get-url", "--help", nil},
	{"git worktree list", "--help", nil},
	{"git submodule status", "--help", nil},
	{"git config --get|--get-all|--get-regexp|--list|-l|get|list", "", none(`^-`)},
	{"git config", "", func(args []string) bool {
		return len(args) == 1 && strings.Contains(args[0], ".") && !strings.HasPrefix(args[0], "-")
	}},
	{"git clean", "", func(args []string) bool {
		return call{args: args}.has("-n|--dry-run") && each(`^(-[ndxXf]+|--dry-run)$`)(args)
	}},

	{"docker|podman ps|images|logs|version|info", "", nil},
	{"docker compose ps|logs|ls", "", nil},
	{"docker volume|image|network|container ls", "", nil},
	{"kubectl get|describe|logs|top|version", "--kubeconfig --server -s --raw --cache-dir --profile --profile-output --log-file", none(`(?i)secret`)},
	{"gh pr|issue|run|repo|release|workflow view|list|status|diff|checks", "-w --web -q --jq", nil},
	{"aws s3 ls", "--endpoint-url", nil},
	{"go version", "", nil},
	{"go env", "", each(`^([A-Z_]+|-json)$`)},
	{"npm|pnpm ls|list", "", each(`^([\w@][\w@/.-]*|--depth=\d+|--json|--all|-g|--global)$`)},
	{"pip|pip3 list|show|freeze", "", none(`^-`)},
	{"systemctl status|is-active", "-H --host", nil},
	{"crontab -l", "", atMostOperands(0)},
}

func programOnlyReads(c call) bool {
	if among(c.program, tellVersions) && slices.Equal(c.args, []string{"--version"}) {
		return true
	}
	words := append([]string{c.program}, c.args...)
	if c.program == "git" {
		words = withoutHarmlessGitOptions(words)
	}
	return slices.ContainsFunc(knownReaders, func(r reader) bool { return r.covers(words) })
}

func withoutHarmlessGitOptions(words []string) []string {
	for {
		switch {
		case len(words) > 2 && words[1] == "-C":
			words = slices.Delete(words, 1, 3)
		case len(words) > 1 && words[1] == "--no-pager":
			words = slices.Delete(words, 1, 2)
		default:
			return words
		}
	}
}

func (r reader) covers(words []string) bool {
	for wanted := range strings.FieldsSeq(r.words) {
		if len(words) == 0 || !anyOf(wanted, func(one string) bool { return one == words[0] }) {
			return false
		}
		words = words[1:]
	}
	for refused := range strings.FieldsSeq(r.refused) {
		if slices.ContainsFunc(words, func(arg string) bool { return mayBe(arg, refused) }) {
			return false
		}
	}
	return r.test == nil || r.test(words)
}

// mayBe reports whether a program could take an argument for a flag.
func mayBe(arg, flag string) bool {
	name, _, _ := strings.Cut(arg, "=")
	if len(flag) == 2 {
		return isShortFlags(arg) && strings.Contains(arg, flag[1:])
	}
	return name == flag || (strings.HasPrefix(flag, "--") && abbreviates(name, flag))
}

func atMostOperands(limit int) func([]string) bool {
	return func(args []string) bool {
		// A dash stands for standard input, and a pattern for any number of files.
		return len(call{args: args}.operands()) <= limit && none(`^--?$|[*?[]`)(args)
	}
}

func each(pattern string) func([]string) bool {
	expression := lazy.Regexp(pattern)
	return func(args []string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool { return !expression().MatchString(arg) })
	}
}

func none(pattern string) func([]string) bool {
	expression := lazy.Regexp(pattern)
	return func(args []string) bool { return !slices.ContainsFunc(args, expression().MatchString) }
}

// listsRefs allows a name only beside a flag that makes it a filter. Alone, it would be created.
func listsRefs(flagPattern string) func([]string) bool {
	const filters = "-l --list --contains --no-contains --merged --no-merged --points-at"
	harmless := each(flagPattern)
	return func(args []string) bool {
		filtered := slices.ContainsFunc(args, func(arg string) bool { return among(arg, filters) })
		return harmless(slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
			return among(arg, filters) || (filtered && !strings.HasPrefix(arg, "-"))
		}))
	}
}

const sedAddress = `(\d+|\$|/([^/\\\[\n]|\\[^\n])*/)`

var (
	// A script of these commands alone has no w or e. A bracket could hide a slash, so none is allowed.
	sedPrints = lazy.Regexp(
		`^(\s*(` + sedAddress + `(,(` + sedAddress + `|\+\d+))?)?\s*([pdq=]|s/([^/\\\[\n]|\\[^\n])*/([^/\\\n]|\\[^\n])*/[gpI\d]*)\s*(;|$))+$`,
	)
	sedFlags = each(`^-[nEr]+$`)
	// Without these, an awk program can neither write nor run anything.
	awkActs   = lazy.Regexp(`system|getline|ENVIRON|ARG[CV]|[|@\\]|print[^}]*>|print[\s\S]*["/][\s\S]*>`)
	awkFlags  = each(`^-F.+$`)
	noneIsSet = none(`^-`)
)

// splitFlags returns the flags that come first, and what follows them.
func splitFlags(args []string) (flags, rest []string) {
	at := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if at < 0 {
		return args, nil
	}
	return args[:at], args[at:]
}

func sedOnlyPrints(args []string) bool {
	flags, rest := splitFlags(args)
	return len(rest) > 0 && sedFlags(flags) && sedPrints().MatchString(rest[0]) && noneIsSet(rest[1:])
}

func awkOnlyPrints(args []string) bool {
	flags, rest := splitFlags(args)
	return len(rest) > 0 && awkFlags(flags) && !awkActs().MatchString(rest[0]) && noneIsSet(rest[1:]) && !call{args: rest[1:]}.has("/inet*")
}
