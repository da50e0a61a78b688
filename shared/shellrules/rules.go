package shellrules

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

type rule struct {
	name, risk, does string
	meets            func(*script) bool
}

const (
	high   = "high"
	medium = "medium"
)

// rules is in order of precedence.
var rules = []rule{
	{"destructive.rm-rf", high, "force-deletes a folder tree", anyCall(forcedRecursiveRemove)},
	{"destructive.sudo", high, "runs as another user", runs("sudo doas")},
	{"destructive.chmod-777", high, "opens files to every user", runsWith("chmod", "777 0777 a+rwx a=rwx ugo+rwx ugo=rwx")},
	{"destructive.disk", high, "changes ownership or writes a disk", runs("chown mkfs dd")},
	{"vcs.git-push", high, "pushes to a remote repository", anyCall(func(c call) bool { return c.gitSubcommand() == "push" })},
	{"deploy.infra", high, "changes infrastructure", runsWith("kubectl terraform", "apply destroy")},
	{"deploy.vercel", high, "deploys to Vercel", runsWith("vercel", "deploy")},
	{"deploy.npm-publish", high, "publishes a package", runsWith("npm", "publish")},
	{"credentials.ssh-dir", high, "touches SSH keys", mentions(`(^|[\s'"=:(/~])\.ssh\b`, ".ssh")},
	{"credentials.private-key", high, "touches a private key",
		mentions(`\bid_(rsa|dsa|ecdsa|ed25519)\b|-----BEGIN [A-Z ]*PRIVATE KEY|\.(pem|p12|pfx)\b`)},
	{"credentials.dotenv", high, "touches a .env file", mentions(`(^|[\s'"=:(/@])\.env\b`, ".env", ".env.local")},
	{"credentials.cloud-config", high, "touches stored cloud credentials",
		mentions(`\.(aws/credentials|config/gcloud|kube/config|docker/config\.json|netrc|npmrc|pypirc|git-credentials)\b`,
			".aws", ".kube", ".docker", ".netrc", ".npmrc", ".pypirc", ".git-credentials")},
	{"credentials.env-dump", high, "prints the environment", func(s *script) bool { return s.dumpsEnvironment || runs("printenv")(s) }},
	{"credentials.token-env-var", high, "uses a secret variable",
		mentions(`\b[A-Z0-9_]*[A-Z0-9]_(TOKEN|SECRETS?|API_?KEY|ACCESS_KEY|SECRET_KEY|PASSWORD|CREDENTIALS|PRIVATE_KEY)\b`)},
	{"credentials.keychain", high, "reads a stored credential", either(
		runsWith("security", "find-generic-password find-internet-password"),
		runsWith("gcloud", "auth", "print-access-token print-identity-token"),
		runsWith("aws", "configure", "get"))},
	{"file-deletion.remove", high, "deletes or empties files", runs("rm rmdir unlink shred truncate")},
	{"file-deletion.find-delete", high, "deletes the files that it finds", runsWith("find", "-delete")},
	{"file-deletion.redirect-truncate", high, "empties a file", func(s *script) bool { return s.truncates }},
	{"remote-exec.pipe-to-shell", high, "runs a downloaded script", func(s *script) bool { return s.runsUnseenScript && runs("curl wget")(s) }},
	{"unparseable", high, "could not be parsed, so it could not be checked", func(s *script) bool { return s.unparseable }},
	{"unresolved", high, "decides what to run only as it runs, so it could not be checked",
		func(s *script) bool { return s.unresolved || s.runsUnseenScript }},
	{"package-install.node", medium, "installs packages", runsWith(nodeInstallers, "i install add ci")},
	{"package-install.language", medium, "installs packages", runsWith(languageInstallers, "install add get")},
	{"package-install.system", medium, "installs system packages", runsWith(systemInstallers, "install add -S -Sy -Syu")},
}

const (
	nodeInstallers     = "npm pnpm yarn bun"
	languageInstallers = "pip pip3 pipx gem cargo go composer poetry uv"
	systemInstallers   = "apt apt-get yum dnf apk pacman brew choco winget"
)

// among reports whether word is in a space-separated list.
func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func anyCall(test func(call) bool) func(*script) bool {
	return func(s *script) bool { return slices.ContainsFunc(s.calls, test) }
}

func runs(programs string) func(*script) bool { return runsWith(programs) }

// runsWith matches one of programs having an argument from each list.
func runsWith(programs string, lists ...string) func(*script) bool {
	return anyCall(func(c call) bool {
		return among(c.program, programs) && !slices.ContainsFunc(lists, func(list string) bool {
			return !slices.ContainsFunc(c.args, func(arg string) bool { return among(arg, list) })
		})
	})
}

func either(tests ...func(*script) bool) func(*script) bool {
	return func(s *script) bool {
		return slices.ContainsFunc(tests, func(test func(*script) bool) bool { return test(s) })
	}
}

// mentions matches a word by pattern, or a glob that could expand to one of the hidden names.
func mentions(pattern string, hidden ...string) func(*script) bool {
	expression := regexp.MustCompile(pattern)
	return func(s *script) bool {
		return slices.ContainsFunc(s.words, func(word string) bool {
			return expression.MatchString(word) || expression.MatchString(path.Clean(word)) || couldExpandTo(word, hidden)
		})
	}
}

func couldExpandTo(word string, names []string) bool {
	for segment := range strings.SplitSeq(word, "/") {
		if !strings.HasPrefix(segment, ".") || !strings.ContainsAny(segment, "*?[") {
			continue
		}
		for _, name := range names {
			if matched, _ := path.Match(segment, name); matched { // a bad pattern matches nothing
				return true
			}
		}
	}
	return false
}

func forcedRecursiveRemove(c call) bool {
	return c.program == "rm" && c.hasFlag("rR", "--recursive") && c.hasFlag("f", "--force")
}

// call is a program and the words after it.
type call struct {
	program string
	args    []string
}

// hasFlag finds one of the letters in a group of short flags, or long, perhaps abbreviated.
func (c call) hasFlag(letters, long string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return len(arg) > 2 && strings.HasPrefix(long, arg)
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
	})
}

func (c call) gitSubcommand() string {
	if c.program != "git" {
		return ""
	}
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case among(arg, "-C -c --git-dir --work-tree --namespace --config-env"):
			i++
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
	}
	return ""
}
