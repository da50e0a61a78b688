package environments

import (
	"context"
	"encoding/json"

	"agentcontroller/shared/feature/machines"
	"agentcontroller/shared/feature/threads"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/catalogue"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/wire"
)

type catalogueReply struct {
	Environment *environment.View    `json:"environment,omitempty"`
	Catalogue   *catalogue.Catalogue `json:"catalogue"`
}

func readCatalogue(ctx context.Context, call *api.Call, _ api.NoBody) (catalogueReply, error) {
	stored, err := call.App.Machines.Catalogue(ctx, call.Caller.UserID, call.Param("environmentId"))
	return catalogueReply{Catalogue: stored}, err
}

type catalogueRequest struct {
	Instances []json.RawMessage `json:"instances,omitempty" doc:"T3's provider status records."`
	Providers []json.RawMessage `json:"providers,omitempty" doc:"Another name for instances."`
	Source    wire.String       `json:"source,omitempty"`
}

func registerCatalogue(ctx context.Context, call *api.Call, in catalogueRequest) (catalogueReply, error) {
	if in.Instances == nil {
		in.Instances = in.Providers
	}
	view, stored, err := call.App.Machines.RegisterCatalogue(ctx, call.Caller.Actor, call.Param("environmentId"), in.Instances, in.Source)
	return catalogueReply{&view, &stored}, err
}

func harnesses(ctx context.Context, call *api.Call, _ api.NoBody) (threads.Harnesses, error) {
	return call.App.Threads.Harnesses(ctx, call.Caller.UserID, call.Param("environmentId"), call.Query("projectId"))
}

type capabilitiesReply struct {
	EnvironmentID string               `json:"environmentId"`
	Manifest      environment.Manifest `json:"manifest"`
	Capabilities  capabilitySummary    `json:"capabilities"`
}

type capabilitySummary struct {
	OrchestrationRead    bool   `json:"orchestrationRead"`
	OrchestrationOperate bool   `json:"orchestrationOperate"`
	TerminalDirect       bool   `json:"terminalDirect"`
	Attachments          bool   `json:"attachments"`
	SavedActions         string `json:"savedActions" doc:"gateway: the gateway runs them."`
	Macros               string `json:"macros" doc:"gateway: the gateway runs them."`
}

func capabilities(ctx context.Context, call *api.Call, _ api.NoBody) (capabilitiesReply, error) {
	id := call.Param("environmentId")
	m, err := call.App.Machines.Manifest(ctx, call.Caller.UserID, id, call.Query("refresh") == "1")
	return capabilitiesReply{id, m, capabilitySummary{
		OrchestrationRead: m.Supports("shellSnapshot"), OrchestrationOperate: m.Supports("dispatch"), TerminalDirect: m.Supports("terminal"),
		Attachments: m.Attachments.Image.State == environment.Supported, SavedActions: "gateway", Macros: "gateway",
	}}, err
}

func readCompatibility(ctx context.Context, call *api.Call, _ api.NoBody) (machines.CompatibilityReport, error) {
	return call.App.Machines.Compatibility(ctx, call.Caller.UserID, "", false)
}

type compatibilityRequest struct {
	EnvironmentID wire.String `json:"environmentId,omitempty" doc:"Checks this one alone."`
}

func checkCompatibility(ctx context.Context, call *api.Call, in compatibilityRequest) (machines.CompatibilityReport, error) {
	return call.App.Machines.Compatibility(ctx, call.Caller.UserID, string(in.EnvironmentID), true)
}
