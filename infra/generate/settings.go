package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentcontroller/shared/settings"
)

var secret = regexp.MustCompile(`(_KEYS?|_SECRET|_TOKEN)$`)

// wiredByHand have a parameter, and template.yaml says which functions get it, or what they get without it.
var wiredByHand = []string{
	"PUBLIC_BASE_URL", "DISCOVERY_NAME", "WEB_PUSH_SUBJECT", "WEB_PUSH_VAPID_KEYS", "BILLING_WEBHOOK_SECRET",
	"FACTORY_TOKEN", "GATEWAY_TLS_ROOT_CA_PEM", "GATEWAY_TLS_NEXT_ROOT_CA_PEM", "OTA_SIGNING_KEY", "OTA_ED25519_KEY", "FIRMWARE_DOWNLOAD_SIGNING_KEY",
	"TRANSCRIPTION_API_KEY", "PARAKEET_API_KEY", "VISION_API_KEY",
}

func parameters() (out string) {
	for _, setting := range settings.All() {
		if setting.Parameter == "" {
			continue
		}
		description := setting.Doc
		hidden := ""
		if setting.Default != "" {
			description += " Blank means " + setting.Default + "."
		}
		if secret.MatchString(setting.Name) && !strings.Contains(setting.Name, "PUBLISHABLE") {
			hidden = " NoEcho: true,"
		}
		out += fmt.Sprintf("  %s: {Type: String, Default: \"\",%s Description: %q}\n", setting.Parameter, hidden, description)
	}
	return out
}

// forEveryFunction writes a line for each setting that all functions get. The format takes its name and its parameter.
func forEveryFunction(format string) (out string) {
	for _, setting := range settings.All() {
		if setting.Parameter != "" && !slices.Contains(wiredByHand, setting.Name) {
			out += fmt.Sprintf(format, setting.Name, setting.Parameter)
		}
	}
	return out
}

func conditions() string { return forEveryFunction("  Has%[2]s: !Not [!Equals [!Ref %[2]s, \"\"]]\n") }

func variables() string {
	return forEveryFunction("        %[1]s: !If [Has%[2]s, !Ref %[2]s, !Ref AWS::NoValue]\n")
}

func settingsTable() string {
	out := "\n| Setting | Default | Meaning | On AWS |\n|---|---|---|---|\n"
	for _, setting := range settings.All() {
		onAWS := "`" + setting.Parameter + "`"
		if setting.Parameter == "" && setting.FromStack {
			onAWS = "set by the stack"
		} else if setting.Parameter == "" {
			onAWS = "unused"
		}
		out += fmt.Sprintf("| `%s` | %s | %s | %s |\n", setting.Name, setting.Default, setting.Doc, onAWS)
	}
	return out + "\n"
}
