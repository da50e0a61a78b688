package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"agentcontroller/shared/protocol/lazy"
)

// environmentFile may hold secrets, so is not part of the definition, which the system shows to others.
const environmentFile = "environment.json"

// inherited is what a connector and its agents need from the shell that installed it:
// where programs and settings are, how to reach the network, and the agents' keys and addresses.
var inherited = lazy.Regexp(`^(PATH|Path|SHELL|LANG|LC_ALL|SSH_AUTH_SOCK|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|T3CODE_HOME|AGENT_CONTROLLER_T3_TOKEN|` +
	`SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(HTTPS?|NO|ALL)_PROXY)|` +
	`(ANTHROPIC|CLAUDE|CODEX|OPENAI|AZURE_OPENAI|GEMINI|GOOGLE|OPENCODE|VERTEX|DISABLE)_\w+|IS_SANDBOX|CLOUD_ML_REGION|AWS_(PROFILE|REGION|BEARER_TOKEN_BEDROCK)|\w+_(API_KEY|BASE_URL))$`)

func (s *Service) saveEnvironment(named []string) error {
	values := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" && (inherited().MatchString(name) || slices.Contains(named, name)) {
			values[name] = value
		}
	}
	data, err := json.MarshalIndent(values, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(s.path(environmentFile), data, 0o600)
}

// Enter makes this process the service, with the environment that Install saved.
func (s *Service) Enter() error {
	leaveConsole()
	data, err := os.ReadFile(s.path(environmentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var values map[string]string
	if err == nil {
		err = json.Unmarshal(data, &values)
	}
	for name, value := range values {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.path(environmentFile), err)
	}
	return nil
}
