// Package factory writes what a new controller is given: its label, its NVS seed and its flash header.
package factory

import (
	"encoding/csv"
	"net/netip"
	"net/url"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/protocol/lazy"
)

// modelPattern also keeps a model from being a formula or a comment in the seed, whose CSV can escape neither.
var modelPattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Model checks a board's id, and spells a known one as releases do.
func Model(typed string) (string, error) {
	if !modelPattern().MatchString(typed) {
		return "", fault.Field("hardwareModel", "must be 1 to 64 letters, digits or . _ - and start with a letter or digit, such as %s", board.Default)
	}
	return board.Describe(typed).ID, nil
}

// CodeLoopback refuses an address that no board can reach.
const CodeLoopback = "gateway_url_loopback"

// GatewayURL tidies the address that units are given.
func GatewayURL(typed string, refuseLoopback bool) (string, error) {
	origin, err := device.Origin("gatewayBaseUrl", typed)
	if err != nil {
		return "", err
	}
	address, parseErr := url.Parse(origin)
	if parseErr != nil {
		return "", fault.Field("gatewayBaseUrl", "is not an address")
	}
	addr, _ := netip.ParseAddr(address.Hostname()) // a name is neither of the two
	if refuseLoopback && (address.Hostname() == "localhost" || addr.IsLoopback() || addr.IsUnspecified()) {
		return "", fault.New(fault.Invalid, CodeLoopback, "No board can reach %s, which leads only to the machine that calls it.", origin)
	}
	return origin, nil
}

// Gateway is what a unit must know of its gateway.
type Gateway struct {
	URL string
	// FirmwareKey is the public Ed25519 key, in hex.
	FirmwareKey        string
	RootCA, NextRootCA Certificates
}

// Unit is a device with the secrets that exist only while it is being made.
type Unit struct {
	Device            device.Device
	Secret, ClaimCode string
	Gateway           Gateway
}

// Seed is the input of ESP-IDF's NVS partition generator.
func (u Unit) Seed() (string, error) {
	rows := [][]string{{"key", "type", "encoding", "value"}, {"agentctl", "namespace", "", ""}}
	for _, entry := range [][2]string{
		{"dev_id", u.Device.ID}, {"dev_secret", u.Secret}, {"gw_url", u.Gateway.URL}, {"hw_model", string(u.Device.HardwareModel)},
		{"claim_code", u.ClaimCode}, {"claim_exp", u.Device.ClaimCodeExpiresAt.String()},
		{"fw_pubkey", u.Gateway.FirmwareKey}, {"root_ca", string(u.Gateway.RootCA)}, {"root_ca_next", string(u.Gateway.NextRootCA)},
	} {
		if entry[1] != "" {
			rows = append(rows, []string{entry[0], "data", "string", entry[1]})
		}
	}
	var seed strings.Builder
	err := csv.NewWriter(&seed).WriteAll(rows)
	return seed.String(), err
}
