package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/platform/blob"
	"agentcontroller/shared/platform/platformtest"
)

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(platformtest.Root(), "shared", "model", "media", "inspect", "testdata", name))
	require.NoError(t, err)
	return string(data)
}

// recording is a WAV of 16 kHz mono, as firmware makes it, and like no other.
func recording(t *testing.T, bytes int) string {
	samples := make([]byte, bytes)
	_, _ = rand.Read(samples)
	return fixture(t, "device.wav")[:40] + string(binary.LittleEndian.AppendUint32(nil, uint32(bytes))) + string(samples)
}

func (c caller) mediaRoot() string {
	if c.headers["x-device-id"] != "" {
		return "/v1/device/media"
	}
	return "/v1/media"
}

func (c caller) openUpload(kind, data string, rest ...object) reply {
	body := object{"clientRequestId": rand.Text(), "kind": kind, "sizeBytes": len(data), "sha256": media.Hash([]byte(data))}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return c.post(c.mediaRoot()+"/uploads", body)
}

// stranger is a caller with no credential, for a signed URL.
func (c caller) stranger(address string) caller {
	if !strings.HasPrefix(address, "/") {
		c.url = ""
	}
	return caller{t: c.t, url: c.url}
}

func (c caller) putBytes(opened reply, data string) reply {
	to := opened.get("session.upload")
	if to.Get("direct").Bool() {
		c = c.stranger(to.Get("url").String())
	}
	for name, value := range to.Get("headers").Map() {
		c = c.with(name, value.String())
	}
	return c.with("Content-Type", to.Get("contentType").String()).do(http.MethodPut, to.Get("url").String(), data)
}

func (c caller) finalize(opened reply) reply {
	return c.post(opened.text("session.finalizeUrl"), object{})
}

// upload takes the three steps that firmware takes, and returns the reply to the last.
func (c caller) upload(kind, data string, rest ...object) reply {
	c.t.Helper()
	opened := c.openUpload(kind, data, rest...).is(201)
	c.putBytes(opened, data).is(200)
	return c.finalize(opened)
}

func (c caller) uploadAtOnce(kind, data string, rest ...object) reply {
	body := object{"kind": kind, "dataBase64": base64.StdEncoding.EncodeToString([]byte(data))}
	for _, fields := range rest {
		maps.Copy(body, fields)
	}
	return c.post(c.mediaRoot(), body)
}

func (c caller) addPicture(name string) string {
	return c.uploadAtOnce("image", fixture(c.t, name), object{"originalName": name}).is(201).text("media.id")
}

// speak uploads a new recording from a device, and returns its job.
func (c caller) speak() string {
	return c.upload("audio", recording(c.t, 3200), object{"contentType": "audio/wav"}).is(200).text("job.jobId")
}

func (c caller) withMicrophone() caller {
	c.post("/v1/device/heartbeat", object{"features": []string{"microphone"}}).is(200)
	return c
}

func (c caller) job(id string) reply { return c.get(c.mediaRoot() + "/jobs/" + id).is(200) }

// awaitJob polls until the job shows no more work, and requires this milestone.
func (c caller) awaitJob(id, milestone string) (got reply) {
	c.t.Helper()
	until(c.t, "the job is "+milestone, func() bool {
		got = c.job(id)
		return got.text("job.milestone") != "transcribing"
	})
	require.Equal(c.t, milestone, got.text("job.milestone"), got.body)
	return got
}

// hasBytes looks in the blob store itself, since the API would deny a file that is merely hidden.
func (w *world) hasBytes(upload reply) bool {
	_, err := w.gateway.Blobs.Get(w.t.Context(), media.BlobKey(w.owner.id, upload.text("session.id")))
	if err != nil {
		require.ErrorIs(w.t, err, blob.ErrNotFound)
	}
	return err == nil
}

// model stands in for a transcription or vision server. It gives its answers in turn, and repeats the last.
type model struct {
	t   *testing.T
	url string

	mu      sync.Mutex
	answers []http.HandlerFunc
	calls   []modelCall
}

type modelCall struct {
	path, authorization string
	// fields is a form's, with its file as file, filename and filetype. A JSON body is under json.
	fields map[string]string
}

func newModel(t *testing.T, answers ...http.HandlerFunc) *model {
	m := &model{t: t, answers: answers}
	server := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := modelCall{path: r.URL.Path, authorization: r.Header.Get("Authorization"), fields: map[string]string{}}
		if file, header, err := r.FormFile("file"); err == nil {
			data, err := io.ReadAll(file)
			assert.NoError(t, err)
			call.fields["file"], call.fields["filename"], call.fields["filetype"] = string(data), header.Filename, header.Header.Get("Content-Type")
			for name := range r.MultipartForm.Value {
				call.fields[name] = r.FormValue(name)
			}
		}
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Content-Type") == "application/json" {
			call.fields["json"] = string(body)
		}
		m.mu.Lock()
		answer := m.answers[min(len(m.calls), len(m.answers)-1)]
		m.calls = append(m.calls, call)
		m.mu.Unlock()
		answer(w, r)
	}))
	m.url = server.URL
	return m
}

func (m *model) setting() string { return "TRANSCRIPTION_URL=" + m.url + "/v1/" }

func (m *model) asked() []modelCall {
	settle(m.t)
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// answering takes headers as names and values in turn.
func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for header := range slices.Chunk(headers, 2) {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hearing(text string) http.HandlerFunc { return answering(200, `{"text":"`+text+`"}`) }

// stalling answers nothing until its caller gives up or release is closed.
func stalling(release <-chan struct{}, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			then(w, r)
		case <-r.Context().Done():
		}
	}
}

// embeddedOnly spares moto the tests of what does not depend on the platform.
func embeddedOnly(t *testing.T) {
	if platformtest.OnAWS() {
		t.Skip("the same on either platform")
	}
}
