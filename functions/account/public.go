package account

import (
	"context"

	"agentcontroller/shared/core"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

type healthReply struct {
	OK       bool   `json:"ok"`
	Service  string `json:"service"`
	DemoMode bool   `json:"demoMode"`
}

func checkHealth(_ context.Context, call *api.Call, _ api.NoBody) (healthReply, error) {
	return healthReply{OK: true, Service: core.Service, DemoMode: call.App.Settings.Demo}, call.App.CheckDisk()
}

type discoveryReply struct {
	Service       string `json:"service"`
	Name          string `json:"name"`
	AuthProvider  string `json:"authProvider"`
	ClaimRequired bool   `json:"claimRequired"`
}

func discovery(_ context.Context, call *api.Call, _ api.NoBody) (discoveryReply, error) {
	return discoveryReply{Service: core.Service, Name: call.App.Name(), AuthProvider: call.App.Settings.AuthProvider, ClaimRequired: true}, nil
}

type authConfigReply struct {
	AuthProvider      string `json:"authProvider"`
	DemoMode          bool   `json:"demoMode"`
	DeploymentMode    string `json:"deploymentMode"`
	DevelopmentTokens struct {
		Enabled bool `json:"enabled"`
	} `json:"developmentTokens"`
	Clerk struct {
		Enabled        bool        `json:"enabled"`
		PublishableKey wire.String `json:"publishableKey"`
	} `json:"clerk"`
	OIDC struct {
		Enabled  bool        `json:"enabled"`
		Issuer   wire.String `json:"issuer"`
		ClientID wire.String `json:"clientId"`
	} `json:"oidc"`
}

func authConfig(_ context.Context, call *api.Call, _ api.NoBody) (authConfigReply, error) {
	s := call.App.Settings
	reply := authConfigReply{AuthProvider: s.AuthProvider, DemoMode: s.Demo, DeploymentMode: s.DeploymentMode}
	reply.Clerk.Enabled = clerkKey(s) != ""
	reply.Clerk.PublishableKey = wire.String(clerkKey(s))
	reply.OIDC.Enabled = s.AuthProvider == settings.OIDC
	if reply.OIDC.Enabled {
		reply.OIDC.Issuer = wire.String(s.OIDCIssuer)
		reply.OIDC.ClientID = wire.String(s.OIDCClientID)
	}
	reply.DevelopmentTokens.Enabled = devTokensOpen(call)
	return reply, nil
}
