package fleet

import (
	"cmp"
	"context"
	"mime"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/updates"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/protocol/lazy"
)

func readFirmwarePolicy(ctx context.Context, call *api.Call, _ api.NoBody) (updates.DeviceFirmware, error) {
	return call.App.Updates.DeviceFirmware(ctx, call.Caller.UserID, call.Param("deviceId"))
}

func setFirmwarePolicy(ctx context.Context, call *api.Call, patch firmware.PolicyPatch) (updates.DeviceFirmware, error) {
	return call.App.Updates.SetFirmwarePolicy(ctx, call.Caller.Actor, call.Param("deviceId"), patch)
}

// noncePattern keeps line ends out, with which a caller could write lines of the signed text.
var noncePattern = lazy.Regexp(`^[0-9a-f]{32}$`)

func offerFirmware(ctx context.Context, call *api.Call, _ api.NoBody) (updates.FirmwareOffer, error) {
	nonce := call.Query("nonce")
	if nonce != "" && !noncePattern().MatchString(nonce) {
		return updates.FirmwareOffer{}, fault.Field("nonce", "must be 32 hexadecimal digits, in lower case")
	}
	model := cmp.Or(call.Query("hardware"), strings.TrimSpace(call.Request.Header.Get("X-Hardware-Model")))
	return call.App.Updates.OfferFirmware(ctx, *call.Caller.Device, call.Query("version"), model, nonce, originOf(call))
}

type firmwareReportReply struct {
	Accepted bool                  `json:"accepted"`
	Policy   device.FirmwarePolicy `json:"policy"`
}

func reportFirmware(ctx context.Context, call *api.Call, report firmware.Report) (firmwareReportReply, error) {
	policy, err := call.App.Updates.ReportFirmware(ctx, call.Caller, report)
	return firmwareReportReply{true, policy}, err
}

func downloadImage(ctx context.Context, call *api.Call, _ api.NoBody) (_ api.Object, err error) {
	var release firmware.Release
	if call.Caller.Device != nil {
		release, err = call.App.Updates.DeviceImage(ctx, call.Caller, call.Param("sha256"), call.Query("hardware"))
	} else {
		release, err = call.App.Updates.LinkedImage(ctx, call.Param("sha256"), call.Query("hardware"), call.Query("expires"), call.Query("token"))
	}
	return api.Object{Key: firmware.ImageKey(release.ID), Size: release.SizeBytes, Header: map[string]string{
		"content-type":        imageType,
		"content-disposition": mime.FormatMediaType("attachment", map[string]string{"filename": "agent-controller-" + release.Version + ".bin"}),
		"etag":                `"` + release.SHA256 + `"`,
		"x-firmware-sha256":   release.SHA256,
	}}, err
}
