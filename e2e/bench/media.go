package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/tidwall/gjson"
)

const (
	recordings, fewFiles, manyFiles = 100, 500, 5000
	bytesPerSecond                  = 32_000
)

// measureMedia has a gateway of its own, whose provider answers at once.
func (b *bench) measureMedia() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		must(io.WriteString(w, `{"text":"run the tests"}`))
	}))
	defer provider.Close()
	t3 := b.startT3("media-t3")
	defer t3.stop()
	b.settings = []string{"TRANSCRIPTION_URL=" + provider.URL, "MAX_OWNER_MEDIA_BYTES=1000000000"}
	up := b.startGateway("up", "media", t3.flags...)
	time.Sleep(idleFor)
	owner := b.becomeDevice()
	b.call(http.MethodPost, "/v1/device/heartbeat", `{"features":["microphone"]}`)

	var times []time.Duration
	for range recordings {
		session := b.stage("/v1/device/media/uploads", 30)
		began := time.Now()
		b.call(http.MethodPost, session.Get("finalizeUrl").String(), "{}")
		select {
		case at := <-t3.prompted:
			times = append(times, at.Sub(began))
			time.Sleep(settle)
		case <-time.After(time.Minute):
			panic("a recording did not reach T3")
		}
	}
	report("a recording is finalized, until T3 has it", times, 100*time.Millisecond)

	b.headers = owner
	for files := recordings + 1; files <= manyFiles; files++ {
		b.call(http.MethodPost, b.stage("/v1/media/uploads", 1).Get("finalizeUrl").String(), "{}")
		if files == fewFiles || files == manyFiles {
			b.call(http.MethodGet, "/v1/media", "")
			time.Sleep(idleFor)
			fmt.Printf("%-44s %5.1f MiB %9s %5d MiB\n", fmt.Sprintf("idle memory of up, holding %d files", files), residentMiB(up), "", 40)
		}
	}
}

// stage opens an upload and sends its bytes: noise, as firmware's 16 kHz mono WAV.
func (b *bench) stage(path string, seconds int) gjson.Result {
	samples := make([]byte, seconds*bytesPerSecond)
	must(rand.Read(samples))
	wav := []byte("RIFF\xff\xff\xff\xffWAVEfmt ")
	for _, field := range []uint32{16, 1 | 1<<16, bytesPerSecond / 2, bytesPerSecond, 2 | 16<<16} {
		wav = binary.LittleEndian.AppendUint32(wav, field)
	}
	wav = append(binary.LittleEndian.AppendUint32(append(wav, "data"...), uint32(len(samples))), samples...)
	session := b.call(http.MethodPost, path, fmt.Sprintf(`{"clientRequestId":%q,"kind":"audio","sizeBytes":%d,"sha256":"%x"}`, rand.Text(), len(wav), sha256.Sum256(wav))).
		Get("session")
	b.call(http.MethodPut, session.Get("upload.url").String(), string(wav))
	return session
}
