package main

import (
	"fmt"
	"strconv"
	"time"

	"agentcontroller/shared/core"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/account"
	"agentcontroller/shared/model/command"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/model/feed"
	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/notification"
	"agentcontroller/shared/model/schedule"
	"agentcontroller/shared/model/tool"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/settings"
	wiretypes "agentcontroller/shared/wire"
)

// A limit is one row of docs/reference/limits.md. Its setting is blank if nothing changes it.
type limit struct{ what, value, setting string }

func limitTables() string {
	return limitTable("Prompts and threads", promptLimits()) +
		limitTable("Machines and accounts", accountLimits()) +
		limitTable("Recordings and pictures", mediaLimits()) +
		limitTable("Tools", toolLimits()) +
		limitTable("Requests", requestLimits()) + "\n"
}

func promptLimits() []limit {
	return []limit{
		fixed("Characters in a prompt", count(command.MaxPrompt)),
		fixed("Characters in a label or title", count(wiretypes.MaxLabel)),
		fixed("Prompts waiting on one thread", count(command.MaxQueuedPrompts)),
		fixed("Wait for a command to start, by default", duration(command.DefaultDeliverWithin)),
		fixed("Longest wait for a machine or a busy thread", duration(command.MaxDeliverWithin)),
		fixed("Wait for a hold to be released", duration(command.HoldLife)),
		fixed("Reply kept with a command; the rest is cut", size(protocol.MaxResponseBytes)),
		fixed("Text in a page of history", size(protocol.MaxPageBytes)),
		fixed("Watched threads on one machine", count(protocol.MaxWatches)),
	}
}

func accountLimits() []limit {
	return []limit{
		fixed("Absence before a machine's cards close and its commands are `unknown`", duration(environment.GivenUpAfter)),
		configurable("Days in which an archived machine can be restored", "ENVIRONMENT_RETENTION_DAYS", count),
		fixed("Life of a sign-in link", duration(account.LinkLife)),
		fixed("Schedules", count(schedule.MaxPerAccount)),
		fixed("Notifications kept", count(notification.MaxKept)),
		fixed("Browsers with push, and webhooks, each", count(notification.MaxTargets)),
	}
}

func mediaLimits() []limit {
	return []limit{
		fixed("Files in one prompt", count(protocol.MaxAttachments)),
		configurable("One file", "MAX_MEDIA_BYTES", size),
		fixed("A file sent through the gateway, without a signed link", size(media.MaxProxiedBytes)),
		configurable("All of an account's files", "MAX_OWNER_MEDIA_BYTES", size),
		configurable("Pixels on a picture's side", "MAX_IMAGE_DIMENSION", count),
		configurable("Pixels in a picture", "MAX_IMAGE_PIXELS", count),
		configurable("Seconds in a recording", "MAX_AUDIO_DURATION_SECONDS", count),
		configurable("Samples a second", "MAX_AUDIO_SAMPLE_RATE", count),
		configurable("Audio channels", "MAX_AUDIO_CHANNELS", count),
		fixed("Characters in a transcript", count(media.MaxText)),
		configurable("Time to finish an upload", "MEDIA_UPLOAD_SESSION_TTL_MS", milliseconds),
	}
}

func toolLimits() []limit {
	return []limit{
		fixed("Connections", count(tool.MaxConnections)),
		fixed("Tools of one server", count(protocol.MaxTools)),
		fixed("A server's list of tools", size(protocol.MaxToolListBytes)),
		fixed("Tool sources on one machine", count(protocol.MaxToolSources)),
		fixed("A call's arguments", size(tool.MaxArgumentBytes)),
		fixed("Time to approve a call, and then to use the approval", duration(tool.ApprovalLife)),
		fixed("Wait for a call to start", duration(tool.StartWithin)),
		configurable("Time for a call to run", "TOOL_TIMEOUT_MS", milliseconds),
		fixed("A result given inline; a larger one becomes a file", size(tool.MaxInlineResult)),
		fixed("A result", size(protocol.MaxToolResultBytes)),
		fixed("A file from an agent", size(protocol.MaxFileBytes)),
		fixed("An app's page with its call", size(protocol.MaxAppBytes)),
		configurable("All files and apps from one machine", "MAX_LAPTOP_FILE_BYTES", size),
		fixed("A job's output on the gateway", size(protocol.MaxJobTailBytes)),
	}
}

func requestLimits() []limit {
	return []limit{
		fixed("A JSON body", size(httpapi.MaxBodyBytes)),
		fixed("Items in a page, by default", count(core.DefaultPageLimit)),
		fixed("Items in a page, at most", count(core.MaxPageLimit)),
		fixed("A page", size(core.MaxPageBytes)),
		fixed("A reply to a controller", size(device.MaxReplyBytes)),
		configurable("A firmware image", "MAX_FIRMWARE_BYTES", size),
		fixed("Event sockets of one account", count(feed.MaxSubscribers)),
		fixed("Events replayed by SSE", duration(feed.LogLife)),
		configurable("The window of the rate limits", "RATE_LIMIT_WINDOW_MS", milliseconds),
		configurable("Reads by one token in that window", "USER_READ_RATE_LIMIT", count),
		configurable("Writes by one token in that window", "USER_WRITE_RATE_LIMIT", count),
	}
}

func limitTable(title string, limits []limit) string {
	out := "\n## " + title + "\n\n| What | Limit |\n|---|---|\n"
	for _, row := range limits {
		value := row.value
		if row.setting != "" {
			value += " (`" + row.setting + "`)"
		}
		out += fmt.Sprintf("| %s | %s |\n", row.what, value)
	}
	return out
}

func fixed(what, value string) limit { return limit{what: what, value: value} }

// configurable shows a setting's default. A name with no numeric default is a mistake in this file.
func configurable(what, name string, format func(int64) string) limit {
	for _, setting := range settings.All() {
		number, err := strconv.ParseInt(setting.Default, 10, 64)
		if setting.Name == name && err == nil {
			return limit{what: what, value: format(number), setting: name}
		}
	}
	panic(name + " is not a setting with a numeric default")
}

func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func size(bytes int64) string {
	switch {
	case bytes%(1<<30) == 0:
		return count(bytes>>30) + " GiB"
	case bytes%(1<<20) == 0:
		return count(bytes>>20) + " MiB"
	case bytes%(1<<10) == 0:
		return count(bytes>>10) + " KiB"
	}
	return count(bytes) + " bytes"
}

func milliseconds(n int64) string { return duration(time.Duration(n) * time.Millisecond) }

// duration uses the largest unit that gives a whole number above one.
func duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d > day && d%day == 0:
		return fmt.Sprintf("%d days", d/day)
	case d > time.Hour && d%time.Hour == 0:
		return fmt.Sprintf("%d hours", d/time.Hour)
	case d > time.Minute && d%time.Minute == 0:
		return fmt.Sprintf("%d minutes", d/time.Minute)
	}
	return fmt.Sprintf("%g seconds", d.Seconds())
}
