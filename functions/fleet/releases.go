package fleet

import (
	"context"
	"mime"
	"net/http"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/feature/updates"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/settings"
	"agentcontroller/shared/wire"
)

const imageType = "application/octet-stream"

type publishedRelease struct {
	Release         firmware.Release  `json:"release"`
	Manifest        firmware.Manifest `json:"manifest"`
	ManagedArtifact bool              `json:"managedArtifact"`
}

func originOf(call *api.Call) updates.Origin {
	return updates.Origin{URL: call.OwnOrigin(), Edge: call.Peer.Edge}
}

func showPublished(ctx context.Context, call *api.Call, release firmware.Release) (publishedRelease, error) {
	manifest, err := call.App.Updates.FirmwareManifest(ctx, release, originOf(call))
	return publishedRelease{release, manifest, release.Stored}, err
}

type hostedReleaseRequest struct {
	firmware.Draft
	URL wire.String `json:"url"`
}

func publishHosted(ctx context.Context, call *api.Call, in hostedReleaseRequest) (publishedRelease, error) {
	release, err := call.App.Updates.PublishHosted(ctx, in.Draft, in.URL)
	if err != nil {
		return publishedRelease{}, err
	}
	return showPublished(ctx, call, release)
}

func publishImage(ctx context.Context, call *api.Call, image api.Bytes) (publishedRelease, error) {
	if given, _, _ := mime.ParseMediaType(call.Request.Header.Get("Content-Type")); given != imageType {
		return publishedRelease{}, fault.New(fault.UnsupportedType, "unsupported_media_type", "Send the image itself, with Content-Type: %s.", imageType)
	}
	text := func(name string) wire.String { return wire.String(call.Query(name)) }
	draft := firmware.Draft{Version: text("version"), Channel: text("channel"), HardwareModel: text("hardwareModel"), ReleaseNotes: text("releaseNotes")}
	for name, into := range map[string]*bool{"mandatory": &draft.Mandatory, "rolloutOnly": &draft.RolloutOnly} {
		if (*settings.Switch)(into).UnmarshalText([]byte(text(name).Or("0"))) != nil {
			return publishedRelease{}, fault.Field(name, "must be 1 or 0")
		}
	}
	release, err := call.App.Updates.PublishImage(ctx, draft, image)
	if err != nil {
		return publishedRelease{}, err
	}
	return showPublished(ctx, call, release)
}

type imageUploadReply struct {
	Upload  *imageUploadTarget `json:"upload" doc:"Null when this image is published already."`
	Release *firmware.Release  `json:"release" doc:"The release that has it, in that case."`
}

type imageUploadTarget struct {
	URL         string            `json:"url" doc:"Takes a PUT of exactly the announced bytes, with no credential."`
	Headers     map[string]string `json:"headers"`
	FinalizeURL string            `json:"finalizeUrl"`
	ExpiresAt   wire.Time         `json:"expiresAt"`
}

func openImageUpload(ctx context.Context, call *api.Call, draft firmware.Draft) (imageUploadReply, error) {
	upload, release, err := call.App.Updates.OpenImageUpload(ctx, draft)
	if upload == nil {
		call.Status = http.StatusOK
		return imageUploadReply{Release: &release}, err
	}
	target := imageUploadTarget{upload.URL, upload.Headers, "/v1/factory/firmware/uploads/" + release.ID + "/finalize", upload.ExpiresAt}
	if strings.HasPrefix(target.URL, "/") {
		target.URL = call.OwnOrigin() + target.URL
	}
	return imageUploadReply{Upload: &target}, err
}

func finalizeImageUpload(ctx context.Context, call *api.Call, _ api.NoBody) (publishedRelease, error) {
	release, err := call.App.Updates.FinalizeImageUpload(ctx, call.Param("releaseId"))
	if err != nil {
		return publishedRelease{}, err
	}
	return showPublished(ctx, call, release)
}

type factoryReleaseList struct {
	Releases   []firmware.Release `json:"releases"`
	NextCursor wire.String        `json:"nextCursor"`
}

func listFactoryReleases(ctx context.Context, call *api.Call, _ api.NoBody) (factoryReleaseList, error) {
	page, err := call.App.Updates.Releases(ctx, call.Query("hardwareModel"), call.Query("channel"), call.Page)
	return factoryReleaseList{page.Items, page.NextCursor}, err
}

type releaseList struct {
	Releases   []firmware.Summary `json:"releases"`
	NextCursor wire.String        `json:"nextCursor"`
}

func listReleases(ctx context.Context, call *api.Call, in api.NoBody) (releaseList, error) {
	whole, err := listFactoryReleases(ctx, call, in)
	out := releaseList{Releases: []firmware.Summary{}, NextCursor: whole.NextCursor}
	for _, release := range whole.Releases {
		out.Releases = append(out.Releases, release.Summary)
	}
	return out, err
}

type deletedRelease struct {
	Release firmware.Release `json:"release"`
	Deleted bool             `json:"deleted"`
}

func deleteRelease(ctx context.Context, call *api.Call, _ api.NoBody) (deletedRelease, error) {
	release, err := call.App.Updates.DeleteRelease(ctx, call.Param("releaseId"))
	return deletedRelease{release, true}, err
}
