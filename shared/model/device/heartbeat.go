package device

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentcontroller/shared/protocol/clip"
	"agentcontroller/shared/wire"
)

const (
	maxListEntries = 32
	maxNameBytes   = 32
	maxValueBytes  = 200
)

// Status is what a device last said about itself.
type Status struct {
	ProtocolVersion int                `json:"protocolVersion"`
	FirmwareVersion wire.String        `json:"firmwareVersion"`
	HardwareModel   wire.String        `json:"hardwareModel"`
	IPAddress       wire.String        `json:"ipAddress"`
	WifiRSSI        *float64           `json:"wifiRssi"`
	FreeHeap        *float64           `json:"freeHeap"`
	UptimeMs        *float64           `json:"uptimeMs"`
	BatteryMv       *float64           `json:"batteryMv"`
	BatteryPercent  *float64           `json:"batteryPercent"`
	Features        []string           `json:"features"`
	Limits          map[string]float64 `json:"limits"`
	Gateway         *GatewayStatus     `json:"gateway,omitempty"`
	LastHeartbeatAt wire.Time          `json:"lastHeartbeatAt" nullable:"true"`
}

func newStatus() Status {
	return Status{ProtocolVersion: 1, Features: []string{}, Limits: map[string]float64{}}
}

// GatewayStatus is the device's own account of which gateway it uses.
type GatewayStatus struct {
	ActiveProfileID  wire.String `json:"activeProfileId"`
	ActiveURL        wire.String `json:"activeUrl"`
	PendingProfileID wire.String `json:"pendingProfileId"`
	PendingURL       wire.String `json:"pendingUrl"`
	Detail           wire.String `json:"detail"`
	SwitchStatus     string      `json:"switchStatus" enum:"active,probing,failed"`
}

// Connectivity counts heartbeats and the gaps between them.
type Connectivity struct {
	HeartbeatCount   int64     `json:"heartbeatCount"`
	ReconnectCount   int64     `json:"reconnectCount"`
	LastReconnectAt  wire.Time `json:"lastReconnectAt" nullable:"true"`
	LongestOfflineMs int64     `json:"longestOfflineMs"`
}

// Report is a heartbeat's body: the keys of Status, flat or under "status".
// No value in it is an error, since firmware in the field cannot be corrected.
type Report map[string]any

// Heartbeat returns the device with the report merged in.
func (d Device) Heartbeat(report Report, now wire.Time) Device {
	var connectivity Connectivity
	if d.Connectivity != nil {
		connectivity = *d.Connectivity
		if gap := now.Since(d.Status.LastHeartbeatAt); gap > OnlineFor {
			connectivity.ReconnectCount++
			connectivity.LastReconnectAt = now
			connectivity.LongestOfflineMs = max(connectivity.LongestOfflineMs, gap.Milliseconds())
		}
	}
	connectivity.HeartbeatCount++
	d.Connectivity = &connectivity
	d.LastSeenAt = now
	d.Status.LastHeartbeatAt = now
	d.reopenTransfer(now) // firmware stages a secret only while the reply says pending

	if nested, ok := report["status"].(map[string]any); ok {
		d.Status.merge(nested)
		report = Report{"gateway": report["gateway"]}
	}
	d.Status.merge(report)
	return d
}

func (s *Status) merge(report Report) {
	for name, field := range map[string]*wire.String{
		"firmwareVersion": &s.FirmwareVersion, "hardwareModel": &s.HardwareModel, "ipAddress": &s.IPAddress,
	} {
		if value, ok := report[name]; ok {
			*field = text(value, maxValueBytes)
		}
	}
	for name, field := range map[string]**float64{
		"wifiRssi": &s.WifiRSSI, "freeHeap": &s.FreeHeap, "uptimeMs": &s.UptimeMs, "batteryMv": &s.BatteryMv, "batteryPercent": &s.BatteryPercent,
	} {
		if value, ok := report[name]; ok {
			*field = number(value)
		}
	}
	if v := number(report["protocolVersion"]); v != nil && *v >= 1 && *v <= math.MaxInt32 && *v == math.Trunc(*v) {
		s.ProtocolVersion = int(*v)
	}
	if list, ok := report["features"].([]any); ok {
		s.Features = features(list)
	}
	if entries, ok := report["limits"].(map[string]any); ok {
		s.Limits = limits(entries)
	}
	if gateway, ok := report["gateway"].(map[string]any); ok {
		s.Gateway = gatewayStatus(gateway)
	}
}

func features(list []any) []string {
	names := []string{}
	for _, value := range list {
		if name := string(text(value, maxNameBytes)); name != "" && !slices.Contains(names, name) && len(names) < maxListEntries {
			names = append(names, name)
		}
	}
	return names
}

func limits(entries map[string]any) map[string]float64 {
	kept := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if value := number(entries[name]); value != nil && clip.JSONSize(name) <= maxNameBytes && len(kept) < maxListEntries {
			kept[name] = *value
		}
	}
	return kept
}

func gatewayStatus(in map[string]any) *GatewayStatus {
	field := func(name string) wire.String { return text(in[name], maxValueBytes) }
	states := map[wire.String]string{"pending": "probing", "probing": "probing", "failed": "failed"}
	return &GatewayStatus{
		ActiveProfileID: field("activeProfileId"), ActiveURL: field("activeUrl"),
		PendingProfileID: field("pendingProfileId"), PendingURL: field("pendingUrl"), Detail: field("detail"),
		SwitchStatus: cmp.Or(states[cmp.Or(field("switchStatus"), field("state"))], "active"),
	}
}

func text(value any, limit int) wire.String {
	switch value.(type) {
	case string, float64, bool:
		start, _ := clip.JSON(strings.TrimSpace(fmt.Sprint(value)), limit)
		return wire.String(start)
	default:
		return ""
	}
}

func number(value any) *float64 {
	parsed, err := strconv.ParseFloat(string(text(value, maxValueBytes)), 64)
	if err != nil || math.IsNaN(parsed) || math.IsInf(parsed, 0) {
		return nil
	}
	return &parsed
}
