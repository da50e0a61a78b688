package shellrules

import (
	"path"
	"slices"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// The kinds of harm that a form cannot describe.

const (
	remoteCopiers = "scp|rsync|sftp|aws|gsutil|gcloud"
	rawSockets    = "nc|ncat|netcat|socat"

	destructiveVerbs = "delete del destroy drop purge prune wipe erase nuke obliterate truncate flush flushall reset remove teardown terminate revoke deprovision decommission"
	// takesNames are programs whose arguments are names or text, or that other rules know better.
	takesNames = "git rsync cd mkdir touch cp mv ln code open man help which type test [ rg ag sed awk find fd go cargo pytest jest vitest rspec mocha playwright tsc eslint prettier " + readers
	// verbsWithin is how many of a program's first operands may be its subcommand.
	verbsWithin = 4
)

var (
	destroysData = either(
		mentions(
			`(?i)\b(drop\s+(table|database|schema|index|view|column|user|role|keyspace|owned)|truncate\s+["\w]|delete\s+from)|\b(dropDatabase|deleteMany|drop_all|drop_database|delete_all|destroy_all|flushall|flushdb)\b|\.drop\(\)|\.all\(\)\.delete\(`,
		),
		updatesEveryRow,
	)
	deletesFiles = mentions(
		`\b(rmtree|removedirs|rm_rf|rm_r|remove_tree|rmSync|rmdirSync|unlinkSync|removeSync|emptyDirSync|rmdir|unlink)\b|\b(os|fs|promises|Deno|File|FileUtils|Dir)\.(remove|rm|delete|truncate)\b|\)\.rm\(|::Delete\(`,
	)

	update         = lazy.Regexp(`(?i)\bupdate\s+\S+\s+set\b[^;]*`)
	remotePlace    = lazy.Regexp(`^([\w.-]+@)?[\w.-]{2,}:|^(s3|gs)://`)
	scriptEnding   = lazy.Regexp(`\.(sh|bash|py|rb|js|mjs|ts|ps1|php|pl)$`)
	packageRemoval = form(nodeInstallers + "|" + languageInstallers + "|bundle|conda|dotnet remove|prune !run")
)

func updatesEveryRow(s *script) bool {
	return slices.ContainsFunc(s.words, func(word string) bool {
		return slices.ContainsFunc(
			update().FindAllString(word, -1),
			func(statement string) bool { return !strings.Contains(strings.ToLower(statement), "where") },
		)
	})
}

// checksOutFiles finds git checkout with a commit and then paths, which overwrites them.
func checksOutFiles(s *script) bool {
	return slices.ContainsFunc(s.calls, func(c call) bool {
		return form("git checkout !-b|--orphan|--track|-t").matches(c) && len(call{args: c.gitArguments()}.operands()) > 2
	})
}

func uploads(s *script) bool {
	return (s.feedsInput && s.runs(rawSockets)) || slices.ContainsFunc(s.calls, func(c call) bool {
		if form("curl -F|--form").matches(c) {
			return slices.ContainsFunc(c.args, func(arg string) bool { return strings.Contains(arg, "=@") || strings.Contains(arg, "=<") })
		}
		copies := form("scp|rsync|sftp").matches(c) || form(remoteCopiers+" cp|mv|sync|rsync|scp").matches(c)
		if operands := c.operands(); copies && len(operands) > 1 {
			return slices.ContainsFunc(operands[1:], remotePlace().MatchString) && !remotePlace().MatchString(firstPlace(operands))
		}
		return false
	})
}

// firstPlace is where a copy comes from: the operand after the subcommand, if there is one.
func firstPlace(operands []string) string {
	at := slices.IndexFunc(operands, func(word string) bool { return among(word, "cp mv sync rsync scp") })
	return operands[min(at+1, len(operands)-1)]
}

func killsEverything(c call) bool {
	return c.program == "kill" && len(c.args) > 1 && c.args[len(c.args)-1] == "-1"
}

// namesDestruction finds a destructive verb in a program's name, its script's, or its subcommands, as in "db:drop" or "delete-bucket".
func namesDestruction(c call) bool {
	if among(c.program, takesNames) || among(c.program, "reset") || packageRemoval.matches(c) || c.has("--help|--dry-run|test|pytest|jest|vitest") {
		return false
	}
	operands := c.operands()
	for i, word := range append([]string{c.program}, operands[:min(len(operands), verbsWithin)]...) {
		if i <= 2 && scriptEnding().MatchString(word) {
			word = scriptEnding().ReplaceAllString(path.Base(word), "")
		}
		parts := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return r == ':' || r == '-' || r == '_' })
		isName := strings.ContainsAny(word, "/. =\n") || slices.Contains(parts, "test")
		if !isName && slices.ContainsFunc(parts, func(part string) bool { return among(part, destructiveVerbs) }) {
			return true
		}
	}
	return c.has("--purge|-purge|--delete|--delete-all|--drop|--wipe|--destroy|--force-reset")
}
