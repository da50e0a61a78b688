package rig

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"
)

const (
	ReleasesPath     = "/v1/factory/firmware/releases"
	ImageUploadsPath = "/v1/factory/firmware/uploads"
)

// SendImage is the PUT of an upload that has been opened.
func SendImage(opened Reply, image string) Reply {
	store := CallerAt(opened.T, opened.Text("upload.url"))
	for name, value := range opened.Get("upload.headers").Map() {
		store = store.With(name, value.String())
	}
	return store.Do(http.MethodPut, "", image)
}

const UpdatedBoard = "e213-esp32-s3r8"

// ReleaseImage publishes an image in one request, and returns the release's id.
func (w *World) ReleaseImage(version, image, query string) string {
	w.T.Helper()
	path := "/v1/factory/firmware/releases/upload?version=" + url.QueryEscape(version) + query
	return w.Factory.With("Content-Type", "application/octet-stream").Post(path, image).Is(201).Text("release.id")
}

func ImageDraft(version, image string) Object {
	return Object{"version": version, "sizeBytes": len(image), "sha256": fmt.Sprintf("%X", sha256.Sum256([]byte(image)))}
}

// AddBoard registers a device that has said which version it runs.
func (c Caller) AddBoard(label, version string) Caller {
	made := c.Post("/v1/devices", Object{"label": label}).Is(201)
	id := made.Text("device.id")
	board := Caller{T: c.T, URL: c.URL, ID: id}.With("x-device-id", id).With("x-device-secret", made.Text("secret"))
	board.Post("/v1/device/heartbeat", Object{"firmwareVersion": version, "hardwareModel": UpdatedBoard}).Is(200)
	return board
}

func (c Caller) SetUpdates(board Caller, policy Object) Reply {
	return c.Do(http.MethodPut, "/v1/devices/"+board.ID+"/firmware-policy", policy)
}

// StoredPolicy is as the device's record has it, with any pin that a rollout has yet to take back.
func (c Caller) StoredPolicy(board Caller, field string) string {
	return c.Get("/v1/devices").Is(200).Text(`devices.#(id=="` + board.ID + `").firmwarePolicy.` + field)
}

// ToldToInstall is the version that a poll tells the device to install now, if any.
func (c Caller) ToldToInstall() string {
	offer := c.Get("/v1/device/firmware").Is(200)
	require.Equal(c.T, offer.Get("install").Bool(), offer.Text("installation") == "automatic")
	if !offer.Get("install").Bool() {
		return ""
	}
	return offer.Text("manifest.version")
}

func (c Caller) ReportUpdate(state, running, target string) Reply {
	return c.Post("/v1/device/firmware/status", Object{"state": state, "version": running, "targetVersion": target, "progress": 40}).Is(200)
}

// StagedRollout is a rollout, and its owner.
type StagedRollout struct {
	owner Caller
	Path  string
}

func (c Caller) DraftRollout(releaseID, version string, rest Object) StagedRollout {
	c.T.Helper()
	plan := Object{"name": "Spring", "targetKind": "firmware", "releaseId": releaseID, "targetVersion": version, "cohort": Object{"percentage": 100}}
	maps.Copy(plan, rest)
	return StagedRollout{c, "/v1/release-rollouts/" + c.Post("/v1/release-rollouts", plan).Is(201).Text("rollout.id")}
}

func (s StagedRollout) Read() Reply { return s.owner.Get(s.Path).Is(200) }

func (s StagedRollout) Act(action string, rest ...Object) Reply {
	body := Object{"action": action, "evidenceRef": "ticket/1"}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return s.owner.Post(s.Path+"/actions", body)
}

// Standing is a target's status, and its reason if it has one.
func (s StagedRollout) Standing(target Caller) string {
	assignment := s.Read().Get(`assignments.#(targetId=="` + target.ID + `")`)
	return strings.TrimSpace(assignment.Get("status").String() + " " + assignment.Get("reasonCode").String())
}

// addUpdates gives a household a rollout. Releases are everyone's, so their ids are of none.
func (h Household) addUpdates() {
	plan := Object{"name": "Laptops", "targetKind": "connector", "targetVersion": "9.0.0", "cohort": Object{"percentage": 100}}
	h.IDs["{rolloutId}"] = h.Owner.Post("/v1/release-rollouts", plan).Is(201).Text("rollout.id")
	h.IDs["{releaseId}"] = "fw_unknown"
	h.IDs["{sha256}"] = strings.Repeat("0", 64)
}
