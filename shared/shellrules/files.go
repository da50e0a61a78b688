package shellrules

import (
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// In a command these endings mean many things. As a file's, they mean a secret.
var secretEnding = lazy.Regexp(`\.(env|envrc|key|ppk|p8|jks|keystore|pgpass)$`)

// CredentialFile reports whether the credential rules name a file, by a path with forward slashes in any letter case.
func CredentialFile(path string) bool {
	path = strings.ToLower(path)
	named := script{words: []string{path}}
	for _, rule := range rules {
		if rule.guardsCredentials() && rule.meets(&named) {
			return true
		}
	}
	return secretEnding().MatchString(path)
}
