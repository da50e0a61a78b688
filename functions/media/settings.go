package media

import (
	"context"

	"agentcontroller/shared/feature/captures"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/wire"
)

func readPrivacy(ctx context.Context, call *api.Call, _ api.NoBody) (captures.MediaSettings, error) {
	return call.App.Captures.MediaSettings(ctx, call.Caller.UserID)
}

type privacyRequest struct {
	MediaRetentionDays wire.Patch[*int] `json:"mediaRetentionDays" doc:"From 1 to 365, or null to keep media."`
}

func setPrivacy(ctx context.Context, call *api.Call, in privacyRequest) (captures.MediaSettings, error) {
	if err := call.App.Captures.SetRetention(ctx, call.Caller.Actor, in.MediaRetentionDays); err != nil {
		return captures.MediaSettings{}, err
	}
	return call.App.Captures.MediaSettings(ctx, call.Caller.UserID)
}

type autoSendReply struct {
	DeviceID      string               `json:"deviceId"`
	VoiceAutoSend device.VoiceAutoSend `json:"voiceAutoSend"`
	Device        *device.View         `json:"device,omitempty"`
}

func readAutoSend(ctx context.Context, call *api.Call, _ api.NoBody) (autoSendReply, error) {
	found, err := call.App.Devices.Get(ctx, call.Caller.UserID, call.Param("deviceId"))
	return autoSendReply{DeviceID: found.ID, VoiceAutoSend: found.AutoSend()}, err
}

type autoSendRequest struct {
	Enabled wire.Patch[*bool] `json:"enabled" doc:"With null it is on for a device that has a microphone."`
}

func setAutoSend(ctx context.Context, call *api.Call, in autoSendRequest) (autoSendReply, error) {
	view, err := call.App.Devices.SetAutoSend(ctx, call.Caller.Actor, call.Param("deviceId"), in.Enabled)
	return autoSendReply{DeviceID: view.ID, VoiceAutoSend: view.VoiceAutoSend, Device: &view}, err
}
