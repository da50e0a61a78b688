package environments

import (
	"context"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/machines"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/environment"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

type enrolRequest struct {
	Code             wire.String `json:"code"`
	ProtocolVersion  int         `json:"protocolVersion" doc:"Must be 2."`
	ResumeKey        wire.String `json:"resumeKey,omitempty" doc:"26 to 200 random characters. With it, a repeat of this request gets the same reply for 15 minutes."`
	Label            wire.String `json:"label,omitempty"`
	ConnectorVersion wire.String `json:"connectorVersion,omitempty"`
	Platform         wire.String `json:"platform,omitempty"`
	Capabilities     []string    `json:"capabilities,omitempty"`
	AccessToken      any         `json:"accessToken,omitempty" hidden:"true"`
	PairingToken     any         `json:"pairingToken,omitempty" hidden:"true"`
}

func enrol(ctx context.Context, call *api.Call, in enrolRequest) (machines.Enrolment, error) {
	code, err := in.Code.Required("code", wire.MaxLabel)
	if err != nil {
		return machines.Enrolment{}, err
	}
	about := protocol.Hello{ConnectorVersion: string(in.ConnectorVersion), Platform: string(in.Platform), Capabilities: in.Capabilities}
	if err := wire.Limit("label", string(in.Label), wire.MaxLabel); err != nil {
		return machines.Enrolment{}, err
	}
	if err := environment.CheckHello(about); err != nil {
		return machines.Enrolment{}, err
	}
	switch {
	case in.AccessToken != nil || in.PairingToken != nil:
		return machines.Enrolment{}, fault.New(
			fault.Invalid,
			"t3_credential_refused",
			"T3's tokens stay on the machine. Leave out accessToken and pairingToken.",
		)
	case in.ProtocolVersion != protocol.Version:
		return machines.Enrolment{}, fault.New(fault.Invalid, protocol.ReasonIncompatible,
			"This gateway speaks relay protocol %d. Enrol with agentctl connect; the code has not been spent.", protocol.Version)
	}
	if err := checkResumeKey(in.ResumeKey); err != nil {
		return machines.Enrolment{}, err
	}
	return call.App.Machines.Enrol(ctx, code, string(in.ResumeKey), string(in.Label), about)
}

type ticketReply struct {
	Ticket    string    `json:"ticket"`
	ExpiresAt wire.Time `json:"expiresAt"`
	SocketURL string    `json:"socketUrl" doc:"Dial it with ?ticket= added."`
}

func ticket(ctx context.Context, call *api.Call, _ api.NoBody) (ticketReply, error) {
	issued, secret, err := call.App.Machines.Ticket(ctx, *call.Caller.Connector)
	return ticketReply{Ticket: secret, ExpiresAt: issued.ExpiresAt, SocketURL: call.SocketURL(protocol.SocketPath)}, err
}

func upload(ctx context.Context, call *api.Call, frame protocol.Frame) (protocol.Ack, error) {
	return call.App.Relay.ReceiveUpload(ctx, *call.Caller.Connector, frame)
}

func revokeSelf(ctx context.Context, call *api.Call, _ api.NoBody) (connectorReply, error) {
	view, err := call.App.Machines.RevokeConnector(ctx, call.Caller.Actor, call.Caller.Connector.ID)
	return connectorReply{view}, err
}
