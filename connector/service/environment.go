package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// environmentFile may hold secrets, so is not part of the definition, which the system shows to others.
const environmentFile = "environment.json"

// inherited is what a connector needs from the shell that installed it.
var inherited = []string{
	"PATH", "T3CODE_HOME", "AGENT_CONTROLLER_T3_TOKEN", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
}

func (s *Service) saveEnvironment() error {
	values := map[string]string{}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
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
