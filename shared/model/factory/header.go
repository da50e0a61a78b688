package factory

import (
	"fmt"
	"strings"

	"agentcontroller/shared/model/device"
	"agentcontroller/shared/wire"
)

// Build is what a bench build is compiled with. It goes into the flash header alone.
type Build struct {
	FirmwareVersion      wire.String `json:"firmwareVersion,omitempty" doc:"0.1.0 by default."`
	EnvironmentID        wire.String `json:"environmentId,omitempty"`
	ThreadID             wire.String `json:"threadId,omitempty"`
	DefaultPrompt        wire.String `json:"defaultPrompt,omitempty"`
	ShellCommand         wire.String `json:"shellCommand,omitempty"`
	EnableOtaApply       bool        `json:"enableOtaApply,omitempty"`
	RequireOtaSignature  bool        `json:"requireOtaSignature,omitempty"`
	OtaManifestVerifyKey wire.String `json:"otaManifestVerifyKey,omitempty" doc:"OTA_SIGNING_KEY, for firmware that checks the HMAC."`
}

// Version is the firmware's.
func (b Build) Version() string { return b.FirmwareVersion.Or("0.1.0") }

// Check holds the texts to what a device's config allows.
func (b Build) Check() error {
	for name, value := range map[string]wire.String{"firmwareVersion": b.FirmwareVersion, "environmentId": b.EnvironmentID, "otaManifestVerifyKey": b.OtaManifestVerifyKey} {
		if err := wire.Limit(name, string(value), wire.MaxID); err != nil {
			return err
		}
	}
	var patch device.ConfigPatch
	patch.ThreadID.Value = b.ThreadID
	patch.DefaultPrompt.Value = b.DefaultPrompt
	patch.ShellCommand.Value = b.ShellCommand
	_, err := device.Device{}.Configure(patch, wire.Time{})
	return err
}

// fixedMacros describe the e-paper board. Builds for other boards take their pins from elsewhere.
const fixedMacros = `
#define INSECURE_SKIP_TLS_VERIFY 0
#define ENABLE_EINK 1
#define EINK_PANEL_JD79661 1
#define EINK_SCK 12
#define EINK_MOSI 11
#define EINK_RST 10
#define EINK_DC 13
#define EINK_CS 14
#define EINK_BUSY 9
#define EINK_POWER_PIN 7
#define KEY_UP_PIN 6
#define KEY_DOWN_PIN 4
#define KEY_OK_PIN 5
#define KEY_MENU_PIN 2
#define KEY_EXIT_PIN 1
#define POWER_LED_PIN 19
#define EXPANSION_IO_A 40
#define EXPANSION_IO_B 41
`

// Header is C for a bench build, which uses it while its NVS is blank.
func (u Unit) Header(b Build) string {
	var header strings.Builder
	header.WriteString("// This file holds one controller's secret. Keep it out of version control.\n#pragma once\n\n")
	for _, macro := range [][2]string{
		{"GATEWAY_BASE_URL", u.Gateway.URL}, {"DEVICE_ID", u.Device.ID}, {"DEVICE_SECRET", u.Secret}, {"DEVICE_LABEL", u.Device.Label},
		{"ENVIRONMENT_ID", b.EnvironmentID.Or("env_replace_me")}, {"THREAD_ID", b.ThreadID.Or("thread_replace_me")},
		{"DEFAULT_AGENT_PROMPT", b.DefaultPrompt.Or(u.Device.Config.DefaultPrompt)}, {"DEFAULT_SHELL_COMMAND", b.ShellCommand.Or(u.Device.Config.ShellCommand)},
		{"HARDWARE_MODEL", string(u.Device.HardwareModel)}, {"FIRMWARE_VERSION", b.Version()}, {"FIRMWARE_PUBLIC_KEY", u.Gateway.FirmwareKey},
		{"GATEWAY_TLS_ROOT_CA_PEM", string(u.Gateway.RootCA)}, {"GATEWAY_TLS_NEXT_ROOT_CA_PEM", string(u.Gateway.NextRootCA)},
	} {
		fmt.Fprintf(&header, "#define %s %s\n", macro[0], cString(macro[1]))
	}

	for _, macro := range [][2]string{
		{"ENABLE_OTA_APPLY", cBool(b.EnableOtaApply)}, {"REQUIRE_OTA_SIGNATURE", cBool(b.RequireOtaSignature)},
		{"OTA_MANIFEST_VERIFY_KEY", cString(string(b.OtaManifestVerifyKey))},
	} {
		fmt.Fprintf(&header, "\n#ifndef %[1]s\n#define %[1]s %[2]s\n#endif\n", macro[0], macro[1])
	}
	return header.String() + fixedMacros
}

func cBool(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

// cString quotes text in ASCII. A question mark could begin a trigraph, and a hex escape would swallow the digits after it.
func cString(text string) string {
	var literal strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '\n':
			literal.WriteString(`\n`)
		case c == '"' || c == '\\' || c == '?':
			literal.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&literal, `\%03o`, c)
		default:
			literal.WriteByte(c)
		}
	}
	return `"` + literal.String() + `"`
}
