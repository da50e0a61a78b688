package shellrules

import (
	"slices"
	"strings"
	"unicode"

	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

// What needs the admin scope: the contents of credential files and of .git, wherever they would show.

// Withheld stands in for such contents.
const Withheld = "[Withheld: the contents of a credential file need the admin scope.]"

// privateFolders are Git's data, and ours in a home folder that someone has shared.
var privateFolders = lazy.Regexp(`(?i)(^|/)(\.git|(\.config|\.local/share|application support|appdata/(local|roaming))/agent-controller)(/|$)`)

// InPrivateFolder reports whether a path, with forward slashes, is such a folder or lies in one.
func InPrivateFolder(path string) bool { return privateFolders().MatchString(path) }

// SecretPaths returns the secret files among the paths that a text names, however an agent has listed them.
func SecretPaths(text string) []string {
	text = strings.ReplaceAll(text, `\`, "/")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',;|&<>()`, r) })
	paths := slices.DeleteFunc(words, func(path string) bool { return !InPrivateFolder(path) && !CredentialFile(path) })
	if len(paths) == 0 && InPrivateFolder(text) { // its name has a space
		return []string{text}
	}
	return paths
}

// ShowsSecret reports whether a whole step's diff or output may hold a secret.
func ShowsSecret(step protocol.Entry) bool {
	switch step.Kind {
	case protocol.EntryFileChange, protocol.EntryStep:
		return len(SecretPaths(subjectOf(step))) > 0
	case protocol.EntryCommand:
		var found script
		found.read(step.Text, 0)
		return slices.ContainsFunc(rules, func(r rule) bool { return r.guardsCredentials() && r.meets(&found) }) || len(SecretPaths(subjectOf(step))) > 0
	default:
		return false
	}
}

// subjectOf is the part of a step's text that names its files.
func subjectOf(step protocol.Entry) string {
	const maxSubjectBytes = 4 << 10
	subject := step.Text[:min(len(step.Text), maxSubjectBytes)]
	if step.Kind == protocol.EntryFileChange {
		subject, _, _ = strings.Cut(subject, "\n")
	}
	return subject
}

// WithoutSecrets leaves out the diffs and output of the entries that are marked Secret, which may be in parts.
func WithoutSecrets(entries []protocol.Entry) []protocol.Entry {
	shown := []protocol.Entry{}
	for _, e := range entries {
		if e.Secret {
			e.Output = ""
			e.OutputBytes = 0
		}
		if e.Secret && e.Kind == protocol.EntryFileChange {
			if e.Offset > 0 {
				continue
			}
			e.Text = subjectOf(e)
			if strings.Contains(e.Text, `{"`) { // a tool's whole input, on one line
				e.Text = SecretPaths(e.Text)[0]
			}
			e.TotalBytes = len(e.Text)
		}
		shown = append(shown, e)
	}
	return shown
}

// RequestDiff returns what may be shown of the diff of an approval for these files, and whether that is only a notice.
func RequestDiff(files, diff string) (_ string, withheld bool) {
	if diff == "" || len(SecretPaths(files)) == 0 {
		return diff, false
	}
	return Withheld, true
}

// WithoutSecretDiff is an approval with RequestDiff applied.
func WithoutSecretDiff(b protocol.Blocker) protocol.Blocker {
	b.Diff, b.DiffWithheld = RequestDiff(b.Detail, b.Diff)
	return b
}

// WithoutSecretHunks leaves of each secret file in a diff of Git's only the lines that name it.
func WithoutSecretHunks(diff string) (_ string, withheld bool) {
	const fileMark = "\ndiff --git "
	files := strings.Split(diff, fileMark)
	for i, file := range files {
		header, _, _ := strings.Cut(file, "\n@@")
		header, _, _ = strings.Cut(header, "\nGIT binary patch")
		if header == file || len(SecretPaths(header)) == 0 {
			continue
		}
		withheld = true
		files[i] = header + "\n" + Withheld
		if i == len(files)-1 {
			files[i] += "\n"
		}
	}
	return strings.Join(files, fileMark), withheld
}
