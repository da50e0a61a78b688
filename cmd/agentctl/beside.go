package main

// agentctl up and agentctl connect each have a state folder. Were both linked
// to one gateway, it would show this machine's threads and cards twice.

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"

	"agentcontroller/cmd/agentctl/internal/config"
	"agentcontroller/connector"
	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/settings"
)

var errConnectedByUp = errors.New("agentctl up already connects this machine to that gateway, and a second connector would show everything twice. " +
	"To share a folder, run agentctl project add DIR")

// chooseFolder picks the connector of agentctl up. It is that of agentctl connect, if that has joined this gateway.
// With elsewhere, another process runs it.
func (h upGateway) chooseFolder(ctx context.Context) (_ connector.Folder, elsewhere bool, _ error) {
	own := upFolder(h.DataDir)
	usual := connector.Folder(config.Dir())
	joined, err := h.App.Machines.HasConnector(ctx, h.Owner.UserID, usual.ConnectorID())
	if err != nil || !joined {
		return own, false, err
	}
	background, err := serviceOf(usual)
	if err != nil {
		return own, false, err
	}
	if usual.Running() || background.Installed() {
		return usual, true, nil
	}
	// If both have joined, the threads that up has shown so far are in its own.
	both, err := h.App.Machines.HasConnector(ctx, h.Owner.UserID, own.ConnectorID())
	if both {
		return own, false, err
	}
	return usual, false, err
}

func hasAddress(addresses []string, server string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool { return address != "" && plainAddress(address) == plainAddress(server) })
}

// plainAddress gives one spelling to an address that has several.
func plainAddress(address string) string {
	parsed, err := url.Parse(address)
	if err == nil && httpapi.IsLoopbackHost(parsed.Host) {
		return "localhost:" + parsed.Port()
	}
	return settings.WithoutUsualPort(address)
}

// upRecord tells agentctl connect where the latest agentctl up has this machine. It holds only while that folder's connector runs.
type upRecord struct {
	Folder    connector.Folder `json:"folder"`
	Addresses []string         `json:"addresses"`
}

func upRecordPath() string { return filepath.Join(config.Dir(), "up.json") }

func (h upGateway) recordUp(folder connector.Folder) error {
	path, err := filepath.Abs(string(folder))
	if err != nil {
		return err
	}
	return config.SaveJSON(upRecordPath(), upRecord{Folder: connector.Folder(path), Addresses: h.Addresses()})
}

// connectedByUp reports whether agentctl up links this machine to a gateway, from another state folder.
func connectedByUp(server string, folder connector.Folder) bool {
	record, err := config.ReadJSON[upRecord](upRecordPath())
	return err == nil && hasAddress(record.Addresses, server) && record.Folder.Running() && !folder.Running()
}
