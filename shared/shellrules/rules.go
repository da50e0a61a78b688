package shellrules

import (
	"path"
	"slices"
	"strings"
	"sync"

	"agentcontroller/shared/protocol/lazy"
)

// rule is met by a call in one of its forms, or else by its test.
type rule struct {
	name, risk, does string
	forms            []form
	test             func(*script) bool
}

func (r rule) meets(s *script) bool {
	for _, f := range r.forms {
		if slices.ContainsFunc(s.calls, f.matches) {
			return true
		}
	}
	return r.test != nil && r.test(s)
}

func (r rule) guardsCredentials() bool { return strings.HasPrefix(r.name, "credentials.") }

const (
	nodeInstallers     = "npm|pnpm|yarn|bun"
	languageInstallers = "pip|pip3|pipx|gem|cargo|go|composer|poetry|uv"
	systemInstallers   = "apt|apt-get|yum|dnf|apk|pacman|brew|choco|winget"
	engines            = "docker|podman|nerdctl|docker-compose|podman-compose"
	clusters           = "kubectl|oc|k3s|microk8s"
	clouds             = "aws|gcloud|gsutil|bq|az|doctl|flyctl|fly|heroku|vercel|netlify|wrangler|firebase|supabase|railway|linode-cli|hcloud|eksctl|s3cmd|mc"
	databaseClients    = "psql|pgcli|mysql|mariadb|sqlite3|duckdb|sqlcmd|clickhouse|clickhouse-client|cqlsh|mongo|mongosh|cockroach|snowsql|bq|turso|wrangler|supabase|prisma"
	interpreters       = "python|node|deno|bun|tsx|ts-node|ruby|perl|php|pwsh|powershell|rails|osascript|rscript|lua"
	dryRun             = " !--dry-run|--dryrun|--help"
)

// rules is in order of precedence. Names are shown to clients, and two rules may share one.
var rules = []rule{
	{"destructive.rm-rf", High, "force-deletes a folder tree", []form{"rm -r|-R|--recursive -f|--force"}, nil},
	{"destructive.sudo", High, "runs as another user", []form{"sudo|doas|pkexec"}, nil},
	{"destructive.chmod-777", High, "opens files to every user", []form{"chmod 777|0777|a+rwx|a=rwx|ugo+rwx|ugo=rwx"}, nil},
	{
		"destructive.disk",
		High,
		"changes ownership or writes a disk",
		[]form{
			"chown|mkfs|dd|wipefs|mkswap|blkdiscard|lvremove|vgremove|format-volume|clear-disk",
			"fdisk|sfdisk|sgdisk|parted !-l|--list",
			"diskutil erase*|partitionDisk|zeroDisk|secureErase",
			"zfs|zpool destroy|rollback",
			"cryptsetup luksFormat|erase",
			"chmod -R|--recursive 000|0000|a-rwx",
		},
		writesTo(`^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)`),
	},
	{
		"vcs.git-push",
		High,
		"force-pushes, which can drop commits from the remote repository",
		[]form{"git push -f|--force|--force-with-lease|--mirror|+*"},
		nil,
	},
	{"vcs.git-push", High, "deletes a branch or tag of the remote repository", []form{"git push -d|--delete|--prune|:*"}, nil},
	{"vcs.git-push", High, "pushes to a remote repository", []form{"git push"}, nil},
	{
		"deploy.infra",
		High,
		"changes infrastructure",
		[]form{
			"kubectl|terraform|tofu|terragrunt apply|destroy",
			"terraform|tofu|terragrunt taint|force-unlock|import",
			"terraform|tofu state push|mv",
			"pulumi up|update|destroy|down",
			"cdk|cdktf|sam|serverless|sls|sst deploy|destroy|delete|remove",
			"helm|helmfile install|upgrade|rollback|sync" + dryRun,
			clusters + " replace|patch|scale|drain|cordon|undo|restart" + dryRun,
			"ansible-playbook !--check|--syntax-check|--list-tasks",
		},
		nil,
	},
	{"deploy.vercel", High, "deploys to Vercel", []form{"vercel deploy|--prod|promote|rollback"}, nil},
	{"deploy.npm-publish", High, "publishes a package", []form{"npm publish"}, nil},

	{"credentials.ssh-dir", High, "touches SSH keys", nil, mentions(`(^|[\s'"=:(/~])\.ssh\b`, ".ssh")},
	{"credentials.private-key", High, "touches a private key", nil,
		mentions(`\bid_(rsa|dsa|ecdsa|ed25519)\b|-----BEGIN [A-Z ]*PRIVATE KEY|\.(pem|p12|pfx)\b|(^|[/~])\.gnupg\b`)},
	{"credentials.dotenv", High, "touches a .env file", nil, mentions(`(^|[\s'"=:(/@])\.env\b`, ".env", ".env.local")},
	{
		"credentials.cloud-config",
		High,
		"touches stored cloud credentials",
		nil,
		mentions(
			`\.(aws/credentials|config/gcloud|config/gh/hosts|kube/config|docker/config\.json|netrc|npmrc|pypirc|pgpass|git-credentials|claude/\.credentials|codex/auth)\b`,
			".aws",
			".kube",
			".docker",
			".netrc",
			".npmrc",
			".pypirc",
			".git-credentials",
		),
	},
	{"credentials.env-dump", High, "prints the environment", []form{"printenv"},
		either(func(s *script) bool { return s.dumpsEnvironment }, mentions(`^/proc/[^/]+/environ$`))},
	{"credentials.token-env-var", High, "uses a secret variable", nil,
		mentions(`\b[A-Z0-9_]*[A-Z0-9]_(TOKEN|SECRETS?|API_?KEY|ACCESS_KEY|SECRET_KEY|PASSWORD|CREDENTIALS|PRIVATE_KEY)\b`)},
	{"credentials.keychain", High, "reads a stored credential", []form{
		"security find-generic-password|find-internet-password", "gcloud auth print-access-token|print-identity-token", "aws configure get",
		"aws get-secret-value", "gh auth token|--show-token", clusters + " get secret|secrets|secret/* -o|--output",
	}, mentions(`^/etc/shadow$`)},

	{"file-deletion.remove", High, "deletes or empties files", []form{"rm|rmdir|unlink|shred|truncate|srm|rimraf"}, nil},
	{"file-deletion.find-delete", High, "deletes the files that it finds", []form{"find -delete"}, nil},
	{"file-deletion.redirect-truncate", High, "empties a file", nil, func(s *script) bool { return s.truncates }},
	{"remote-exec.pipe-to-shell", High, "runs a downloaded script", []form{"iex|invoke-expression"},
		func(s *script) bool { return (s.runsUnseenScript || s.interpretsInput) && s.runs("curl|wget") }},

	{
		"vcs.discard",
		High,
		"discards work in Git",
		[]form{
			"git clean !-n|--dry-run",
			"git reset --hard|--merge",
			"git checkout --|.|./*|-f|--force|-B|--ours|--theirs",
			"git switch -f|--force|--discard-changes|-C",
			"git restore !--staged|-S",
			"git restore --worktree|-W",
			"git stash drop|clear",
			"git branch -D|-M|-f|--force",
			"git tag -d|--delete|-f|--force",
			"git reflog expire|delete",
			"git gc --prune",
			"git prune|filter-branch|filter-repo",
			"git update-ref -d",
			"git worktree remove -f|--force",
			"git submodule deinit",
			"git read-tree --reset",
			"git checkout-index -f|--force",
			"git rebase|merge|cherry-pick --skip",
			"bfg",
			"hg purge|strip|revert",
			"svn revert|delete",
			"jj abandon",
		},
		checksOutFiles,
	},
	{"data.database", High, "deletes data in a database", []form{
		"dropdb|dropuser", "mysqladmin drop", "pg_restore --clean|-c", "mongorestore --drop", "redis-cli|valkey-cli flushall|flushdb|del|unlink", "etcdctl del",
		"prisma --force-reset|--accept-data-loss|reset", "artisan migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|db:wipe",
		"rails|rake db:drop*|db:reset|db:purge|db:schema:load|db:rollback|db:truncate_all|db:migrate:reset|db:migrate:down|db:seed:replant",
		"manage.py|django-admin flush|reset_db|zero", "alembic|flask downgrade", "flyway clean|undo", "liquibase dropAll|drop-all|rollback*",
		"goose|dbmate|migrate|sqlx|diesel|knex|sequelize|sequelize-cli|typeorm down|redo|revert|rollback|*:rollback|*:revert|*:undo|*:undo:all",
		"drizzle-kit push --force", "mix ecto.drop|ecto.reset|ecto.rollback", "dotnet ef database drop|0",
	}, func(s *script) bool { return s.runs(databaseClients+"|"+interpreters) && destroysData(s) }},
	{"data.migration", High, "changes a deployed database", []form{"prisma migrate deploy", "supabase db push"}, nil},
	{"container.remove", High, "removes containers, images, volumes or a cluster's resources", []form{
		engines + " prune|rmi|remove", engines + " down -v|--volumes|--rmi", clusters + " delete" + dryRun, "helm|helmfile uninstall|delete|destroy" + dryRun,
		"kind|minikube|k3d|colima|limactl|multipass delete", "vagrant destroy",
	}, nil},
	{"cloud.delete", High, "deletes something at a cloud or a forge", []form{
		clouds + " delete|delete-*|*-delete|*:delete|destroy|*:destroy|rb|remove|remove-*|terminate-*|deregister-*|purge*|reset|*:reset|--delete" + dryRun,
		"gsutil rsync -d", "gh|glab delete|delete-*|archive|--visibility", "gh|glab|curl|http|xh DELETE|-XDELETE|--request=DELETE|--method=DELETE",
		"rclone delete|deletefile|purge|sync|move|cleanup" + dryRun, "restic forget" + dryRun,
	}, nil},
	{
		"deploy.publish",
		High,
		"publishes, merges or deploys something",
		[]form{
			nodeInstallers + "|lerna|changeset|cargo|poetry|uv|hatch|flit|pdm|vsce|ovsx|jsr|deno|dart|flutter|gradle|gradlew|expo publish|unpublish|deprecate|yank" + dryRun,
			"twine upload",
			"gem|nuget|helm|pod push|yank",
			"dotnet nuget push",
			"mvn|mvnw deploy|release:perform",
			engines + " push|--push",
			"gh|glab release create|upload",
			"gh|glab pr|mr merge",
			"goreleaser release !--snapshot",
			"semantic-release" + dryRun,
			"eas submit|update",
			clouds + "|kamal|cap deploy|publish" + dryRun,
			"railway up",
		},
		nil,
	},
	{"file-deletion.interpreter", High, "deletes files through an interpreter", nil, func(s *script) bool { return s.runs(interpreters) && deletesFiles(s) }},
	{"file-deletion.windows", High, "deletes or empties files", []form{
		"remove-item|clear-content|clear-recyclebin", "del|erase|rd /s|/q|/f", "ri|del|rd -Recurse|-Force", "robocopy /mir|/purge",
	}, nil},
	{"file-deletion.mirror", High, "deletes or overwrites files as it copies", []form{
		"rsync --delete*|--del|--remove-source-files !-n|--dry-run", "tar --remove-files", "cp|mv /dev/null",
	}, nil},
	{
		"file-deletion.overwrite",
		High,
		"overwrites a file of the system's or the shell's",
		nil,
		writesTo(`^/(etc|boot|usr)/|(^|/)\.(bashrc|zshrc|profile|bash_profile|gitconfig)$`),
	},
	{"network.upload", High, "sends files to another machine", []form{
		"curl -T|--upload-file", "curl -F|--form|-d|--data|--data-binary|--data-urlencode|--json @*|-d@*", "wget --post-file|--body-file",
		"gh gist create", "croc|wormhole send", "rclone copy|copyto", "invoke-webrequest|invoke-restmethod|iwr|irm -InFile",
	}, uploads},
	{
		"destructive.system",
		High,
		"removes or stops part of the system",
		[]form{
			"crontab -r",
			"shutdown|reboot|poweroff|userdel|deluser|groupdel|killall5|stop-computer|restart-computer",
			"systemctl stop|disable|mask|poweroff|reboot|halt",
			"launchctl bootout|unload|remove",
			"iptables|ip6tables -F|--flush",
			"nft flush",
			"ufw disable|reset",
			"reg delete",
			"tmutil delete*",
			systemInstallers + " remove|purge|autoremove|uninstall|erase|del|-R",
		},
		func(s *script) bool { return slices.ContainsFunc(s.statements, killsEverything) },
	},
	{"destructive.verb", High, "says that it deletes, resets or destroys something", nil,
		func(s *script) bool { return slices.ContainsFunc(s.statements, namesDestruction) }},

	{"unparseable", High, "could not be parsed, so it could not be checked", nil, func(s *script) bool { return s.unparseable }},
	{"unresolved", High, "decides what to run only as it runs, so it could not be checked", nil,
		func(s *script) bool { return s.unresolved || s.runsUnseenScript }},
	{"package-install.node", Medium, "installs packages", []form{nodeInstallers + " i|install|add|ci"}, nil},
	{"package-install.language", Medium, "installs packages", []form{languageInstallers + " install|add|get"}, nil},
	{"package-install.system", Medium, "installs system packages", []form{systemInstallers + " install|add|-S"}, nil},
}

// knownPrograms are those that some rule looks for.
var knownPrograms = sync.OnceValue(func() map[string]bool {
	forms := []form{databaseClients, interpreters, remoteCopiers, rawSockets}
	for _, r := range rules {
		forms = append(forms, r.forms...)
	}
	known := map[string]bool{}
	for _, f := range forms {
		for _, program := range f.programs() {
			known[program] = true
		}
	}
	return known
})

func (s *script) runs(f form) bool { return slices.ContainsFunc(s.calls, f.matches) }

func either(tests ...func(*script) bool) func(*script) bool {
	return func(s *script) bool {
		return slices.ContainsFunc(tests, func(test func(*script) bool) bool { return test(s) })
	}
}

// mentions matches a word by pattern, or a glob that could expand to one of the hidden names.
func mentions(pattern string, hidden ...string) func(*script) bool {
	expression := lazy.Regexp(pattern)
	return func(s *script) bool {
		return slices.ContainsFunc(s.words, func(word string) bool {
			return expression().MatchString(word) || expression().MatchString(path.Clean(word)) || couldExpandTo(word, hidden)
		})
	}
}

// writesTo matches a file that a redirection replaces.
func writesTo(pattern string) func(*script) bool {
	expression := lazy.Regexp(pattern)
	return func(s *script) bool { return slices.ContainsFunc(s.replaced, expression().MatchString) }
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
