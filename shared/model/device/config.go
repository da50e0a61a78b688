package device

import (
	"net/url"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

// Firmware sends these texts back as they are, so they must reach it uncut.
// Together the limits keep the config reply within MaxReplyBytes.
const (
	maxPromptBytes = 3000
	maxShellBytes  = 1000
	maxFieldBytes  = 512
	maxMenuItems   = 8
)

// Config is what an owner sets and firmware reads.
type Config struct {
	EnvironmentID     wire.String `json:"environmentId"`
	ProjectID         wire.String `json:"projectId"`
	ThreadID          wire.String `json:"threadId"`
	GatewayAccessMode string      `json:"gatewayAccessMode" enum:"local,tailscale,online"`
	GatewayURL        wire.String `json:"gatewayUrl"`
	DefaultPrompt     string      `json:"defaultPrompt"`
	ShellCommand      string      `json:"shellCommand"`
	Menu              []string    `json:"menu"`
	// AllowKeepRuntimeMode lets the device prompt a thread in the thread's own, perhaps permissive, mode.
	AllowKeepRuntimeMode bool `json:"allowKeepRuntimeMode"`
}

func defaultConfig() Config {
	return Config{
		GatewayAccessMode: "local",
		DefaultPrompt:     "Carry on with the task. Say how far you are, and run the tests that apply.",
		ShellCommand:      "npm test",
		Menu:              []string{"status", "prompt", "shell", "macro", "thread", "media", "stop"},
	}
}

// ConfigPatch changes the keys that it holds. Blank or null restores a key's default.
type ConfigPatch struct {
	Label                wire.Patch[wire.String]   `json:"label,omitzero"`
	EnvironmentID        wire.Patch[wire.String]   `json:"environmentId,omitzero"`
	ProjectID            wire.Patch[wire.String]   `json:"projectId,omitzero"`
	ThreadID             wire.Patch[wire.String]   `json:"threadId,omitzero"`
	GatewayAccessMode    wire.Patch[wire.String]   `json:"gatewayAccessMode,omitzero"`
	GatewayURL           wire.Patch[wire.String]   `json:"gatewayUrl,omitzero"`
	DefaultPrompt        wire.Patch[wire.String]   `json:"defaultPrompt,omitzero"`
	ShellCommand         wire.Patch[wire.String]   `json:"shellCommand,omitzero"`
	Menu                 wire.Patch[[]wire.String] `json:"menu,omitzero"`
	AllowKeepRuntimeMode wire.Patch[bool]          `json:"allowKeepRuntimeMode,omitzero"`
}

// Configure returns the device with the patch applied.
func (d Device) Configure(patch ConfigPatch, now wire.Time) (_ Device, err error) {
	if err := patch.checkSizes(); err != nil {
		return d, err
	}
	if patch.Label.Set {
		if d.Label, err = patch.Label.Value.Required("label", wire.MaxLabel); err != nil {
			return d, err
		}
	}
	config := &d.Config
	defaults := defaultConfig()
	set(&config.EnvironmentID, patch.EnvironmentID, "")
	set(&config.ProjectID, patch.ProjectID, "")
	set(&config.ThreadID, patch.ThreadID, "")
	set(&config.DefaultPrompt, patch.DefaultPrompt, defaults.DefaultPrompt)
	set(&config.ShellCommand, patch.ShellCommand, defaults.ShellCommand)
	if patch.Menu.Set {
		config.Menu = menu(patch.Menu.Value, defaults.Menu)
	}
	if patch.AllowKeepRuntimeMode.Set {
		config.AllowKeepRuntimeMode = patch.AllowKeepRuntimeMode.Value
	}
	d.UpdatedAt = now
	err = config.setGateway(patch)
	return d, err
}

func set[T ~string](field *T, patch wire.Patch[wire.String], fallback string) {
	if patch.Set {
		*field = T(patch.Value.Or(fallback))
	}
}

func (p ConfigPatch) checkSizes() error {
	for _, field := range []struct {
		name  string
		value wire.String
		limit int
	}{
		{"defaultPrompt", p.DefaultPrompt.Value, maxPromptBytes},
		{"shellCommand", p.ShellCommand.Value, maxShellBytes},
		{"gatewayUrl", p.GatewayURL.Value, maxFieldBytes},
		{"projectId", p.ProjectID.Value, maxFieldBytes},
		{"threadId", p.ThreadID.Value, maxFieldBytes},
	} {
		if size := clip.JSONSize(string(field.value)); size > field.limit {
			return fault.Field(field.name, "has %d bytes; a device holds at most %d", size, field.limit).With("limit", field.limit)
		}
	}
	return nil
}

func (c *Config) setGateway(patch ConfigPatch) error {
	if patch.GatewayAccessMode.Set {
		c.GatewayAccessMode = strings.ToLower(string(patch.GatewayAccessMode.Value))
		if !slices.Contains([]string{"local", "tailscale", "online"}, c.GatewayAccessMode) {
			return fault.Field("gatewayAccessMode", "must be local, tailscale or online")
		}
	}
	if patch.GatewayURL.Set {
		c.GatewayURL = wire.String(strings.TrimRight(string(patch.GatewayURL.Value), "/"))
	}
	if c.GatewayURL == "" {
		return nil
	}
	address, err := url.Parse(string(c.GatewayURL))
	switch {
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return fault.Field("gatewayUrl", "must be an http:// or https:// address")
	case address.Scheme != "https" && c.GatewayAccessMode != "local":
		return fault.Field("gatewayUrl", "must be an https:// address unless gatewayAccessMode is local")
	}
	return nil
}

func menu(asked []wire.String, defaults []string) []string {
	known := append([]string{"approve", "reject", "reset"}, defaults...)
	var items []string
	for _, raw := range asked {
		item := strings.ToLower(string(raw))
		if slices.Contains(known, item) && !slices.Contains(items, item) && len(items) < maxMenuItems {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return defaults
	}
	return items
}
