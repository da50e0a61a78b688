package controls

import (
	"context"

	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/wire"
)

type profileList struct {
	Profiles     []device.ProfileView `json:"profiles"`
	Capabilities []policy.Capability  `json:"capabilities" doc:"All that a custom profile may hold."`
}

func listProfiles(ctx context.Context, call *api.Call, _ api.NoBody) (profileList, error) {
	userID, err := call.AccountIfAny(ctx, read)
	if err != nil {
		return profileList{}, err
	}
	profiles, err := call.App.Controls.Profiles(ctx, userID)
	return profileList{profiles, policy.AllCapabilities}, err
}

type newProfileRequest struct {
	ID        wire.String `json:"id,omitempty" doc:"At most 64 characters, with no slash. Letter case does not count."`
	ProfileID wire.String `json:"profileId,omitempty" doc:"Another name for id."`
	device.ProfilePatch
}

type profileReply struct {
	Profile device.ProfileView `json:"profile"`
}

func createProfile(ctx context.Context, call *api.Call, in newProfileRequest) (profileReply, error) {
	view, err := call.App.Controls.CreateProfile(ctx, call.Caller.Actor, in.ProfileID.Or(string(in.ID)), in.ProfilePatch)
	return profileReply{view}, err
}

func updateProfile(ctx context.Context, call *api.Call, patch device.ProfilePatch) (profileReply, error) {
	view, err := call.App.Controls.UpdateProfile(ctx, call.Caller.Actor, call.Param("profileId"), patch)
	return profileReply{view}, err
}

func deleteProfile(ctx context.Context, call *api.Call, _ api.NoBody) (profileReply, error) {
	view, err := call.App.Controls.DeleteProfile(ctx, call.Caller.Actor, call.Param("profileId"))
	return profileReply{view}, err
}

type profileChoice struct {
	Profile wire.String `json:"profile"`
}

type profileChoiceReply struct {
	Device device.View `json:"device"`
}

func assignProfile(ctx context.Context, call *api.Call, in profileChoice) (profileChoiceReply, error) {
	view, err := call.App.Controls.AssignProfile(ctx, call.Caller.Actor, call.Param("deviceId"), in.Profile)
	return profileChoiceReply{view}, err
}
