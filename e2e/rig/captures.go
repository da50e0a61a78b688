package rig

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/platformtest"
)

func MediaFixture(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(platformtest.Root(), "shared", "model", "media", "inspect", "testdata", name))
	require.NoError(t, err)
	return string(data)
}

// Recording is a WAV of 16 kHz mono, as firmware makes it, and like no other.
func Recording(t *testing.T, bytes int) string {
	samples := make([]byte, bytes)
	_, _ = rand.Read(samples)
	return MediaFixture(t, "device.wav")[:40] + string(binary.LittleEndian.AppendUint32(nil, uint32(bytes))) + string(samples)
}

func (c Caller) mediaRoot() string {
	if c.Headers["x-device-id"] != "" {
		return "/v1/device/media"
	}
	return "/v1/media"
}

func (c Caller) OpenUpload(kind, data string, rest ...Object) Reply {
	body := Object{"clientRequestId": rand.Text(), "kind": kind, "sizeBytes": len(data), "sha256": media.Hash([]byte(data))}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return c.Post(c.mediaRoot()+"/uploads", body)
}

// Stranger is a caller with no credential, for a signed URL.
func (c Caller) Stranger(address string) Caller {
	if !strings.HasPrefix(address, "/") {
		c.URL = ""
	}
	return Caller{T: c.T, URL: c.URL}
}

func (c Caller) PutBytes(opened Reply, data string) Reply {
	to := opened.Get("session.upload")
	if to.Get("direct").Bool() {
		c = c.Stranger(to.Get("url").String())
	}
	for name, value := range to.Get("headers").Map() {
		c = c.With(name, value.String())
	}
	return c.With("Content-Type", to.Get("contentType").String()).Do(http.MethodPut, to.Get("url").String(), data)
}

func (c Caller) Finalize(opened Reply) Reply {
	return c.Post(opened.Text("session.finalizeUrl"), Object{})
}

// Upload takes the three steps that firmware takes, and returns the reply to the last.
func (c Caller) Upload(kind, data string, rest ...Object) Reply {
	c.T.Helper()
	opened := c.OpenUpload(kind, data, rest...).Is(201)
	c.PutBytes(opened, data).Is(200)
	return c.Finalize(opened)
}

func (c Caller) UploadAtOnce(kind, data string, rest ...Object) Reply {
	body := Object{"kind": kind, "dataBase64": base64.StdEncoding.EncodeToString([]byte(data))}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return c.Post(c.mediaRoot(), body)
}

func (c Caller) AddPicture(name string) string {
	return c.UploadAtOnce("image", MediaFixture(c.T, name), Object{"originalName": name}).Is(201).Text("media.id")
}

// Speak uploads a new recording from a device, and returns its job.
func (c Caller) Speak() string {
	return c.Upload("audio", Recording(c.T, 3200), Object{"contentType": "audio/wav"}).Is(200).Text("job.jobId")
}

func (c Caller) WithMicrophone() Caller {
	c.Post("/v1/device/heartbeat", Object{"features": []string{"microphone"}}).Is(200)
	return c
}

func (c Caller) Job(id string) Reply { return c.Get(c.mediaRoot() + "/jobs/" + id).Is(200) }

// AwaitJob polls until the job shows no more work, and requires this milestone.
func (c Caller) AwaitJob(id, milestone string) (got Reply) {
	c.T.Helper()
	Until(c.T, "the job is "+milestone, func() bool {
		got = c.Job(id)
		return got.Text("job.milestone") != "transcribing"
	})
	require.Equal(c.T, milestone, got.Text("job.milestone"), got.Body)
	return got
}

func (c Caller) ChooseAutoSend(deviceID string, enabled any) Reply {
	return c.Do(http.MethodPut, "/v1/devices/"+deviceID+"/voice-auto-send", Object{"enabled": enabled})
}

func JobMessage(id string) string {
	return fmt.Sprintf(`{"partition":%q,"sort":%q}`, media.TranscriptionKey(id).Partition, media.TranscriptionKey(id).Sort)
}

// Redeliver gives the worker a job's message again.
func (w *World) Redeliver(jobID string) error {
	return w.Gateway.DoWork(w.T.Context(), JobMessage(jobID))
}
