package inspect_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"agentcontroller/shared/model/media"
	"agentcontroller/shared/model/media/inspect"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

var whole = map[string]media.Facts{
	"device.wav":       {ContentType: "audio/wav", Seconds: 0.1, SampleRate: 16000, Channels: 1},
	"streamed.wav":     {ContentType: "audio/wav", Seconds: 0.25, SampleRate: 8000, Channels: 1},
	"streamed-sox.wav": {ContentType: "audio/wav", Seconds: 0.1, SampleRate: 8000, Channels: 1},
	"chunks.wav":       {ContentType: "audio/wav", Seconds: 0.25, SampleRate: 8000, Channels: 1},
	"surround.wav":     {ContentType: "audio/wav", Seconds: 0.02, SampleRate: 8000, Channels: 6},
	"live.webm":        {ContentType: "audio/webm", Seconds: 0.24, Channels: 1},
	"saved.webm":       {ContentType: "audio/webm", Seconds: 0.24, Channels: 1},
	"opus.ogg":         {ContentType: "audio/ogg", Seconds: 0.25, SampleRate: 48000, Channels: 1},
	"vorbis.ogg":       {ContentType: "audio/ogg", Seconds: 0.25, SampleRate: 16000, Channels: 1},
	"fragmented.mp4":   {ContentType: "audio/mp4", Seconds: 0.25},
	"memo.m4a":         {ContentType: "audio/mp4", Seconds: 0.31},
	"tagged.mp3":       {ContentType: "audio/mpeg", Seconds: 0.36},
	"photo.jpg":        {ContentType: "image/jpeg", Width: 48, Height: 32},
	"rotated.jpg":      {ContentType: "image/jpeg", Width: 48, Height: 32},
	"screenshot.png":   {ContentType: "image/png", Width: 48, Height: 32},
	"picture.webp":     {ContentType: "image/webp", Width: 48, Height: 32},
}

func TestFilesSayWhatTheyAre(t *testing.T) {
	for name, want := range whole {
		got, err := inspect.File(fixture(t, name))
		require.NoError(t, err, name)
		assert.InDelta(t, want.Seconds, got.Seconds, 0.011, name)
		got.Seconds = want.Seconds
		assert.Equal(t, want, got, name)
	}
}

func TestLessUsualFilesAreTaken(t *testing.T) {
	memo := fixture(t, "memo.m4a")
	copy(memo[8:], "3gp4") // the brand
	facts, err := inspect.File(memo)
	require.NoError(t, err)
	assert.Equal(t, "audio/mp4", facts.ContentType)

	photo := fixture(t, "photo.jpg")
	photo[bytes.Index(photo, []byte{0xFF, 0xC0})+11] = 0x31 // the first component's sampling
	facts, err = inspect.File(photo)
	require.NoError(t, err)
	assert.Equal(t, whole["photo.jpg"], facts)
}

func TestAFileThatIsCutShortSaysSo(t *testing.T) {
	for name := range whole {
		if name != "streamed.wav" && name != "streamed-sox.wav" { // nothing in these says how long they are
			data := fixture(t, name)
			_, err := inspect.File(data[:len(data)*9/10])
			assert.ErrorIs(t, err, inspect.ErrCutShort, name)
		}
	}
}

func TestWhatIsNotSoundOrAPictureIsNamed(t *testing.T) {
	for cause, data := range map[string][]byte{
		"(audio/webm) has no sound": fixture(t, "silent.webm"),
		"(audio/mp4) has no sound":  fixture(t, "silent.mp4"),
		"(audio/wav) has no sound":  append(fixture(t, "device.wav")[:40], 0, 0, 0, 0),
		"is audio/flac":             fixture(t, "tone.flac"),
		"is image/gif":              fixture(t, "drawing.gif"),
		"is image/heic":             []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"),
		"is text/html":              []byte("<!DOCTYPE html><html><body>Sign in</body></html>"),
		"is not audio or a picture": make([]byte, 100),
	} {
		_, err := inspect.File(data)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnMP3MayEndWithATag(t *testing.T) {
	_, err := inspect.File(slices.Concat(fixture(t, "tagged.mp3"), []byte("TAG"), make([]byte, 124), []byte{0xFF}))
	assert.NoError(t, err)
}

func FuzzAFileIsReadOrRefused(f *testing.F) {
	for name := range whole {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if facts, err := inspect.File(data); err == nil {
			assert.NotEmpty(t, facts.ContentType)
		}
	})
}

func TestAnMP3IsAsLongAsItsFrames(t *testing.T) {
	for name, test := range map[string]struct {
		header  string
		bytes   int
		seconds float64
	}{
		"MPEG 1 layer III, 128 kbit/s, 44.1 kHz": {"\xFF\xFB\x90\x00", 417, 1152.0 / 44100},
		"the same, padded":                       {"\xFF\xFB\x92\x00", 418, 1152.0 / 44100},
		"MPEG 2 layer III, 64 kbit/s, 24 kHz":    {"\xFF\xF3\x84\x00", 192, 576.0 / 24000},
		"MPEG 2.5 layer III, 8 kbit/s, 8 kHz":    {"\xFF\xE3\x18\x00", 72, 576.0 / 8000},
		"MPEG 1 layer II, 192 kbit/s, 48 kHz":    {"\xFF\xFD\xA4\x00", 576, 1152.0 / 48000},
	} {
		frame := append([]byte(test.header), make([]byte, test.bytes-4)...)
		frames := bytes.Repeat(frame, 50)
		file := slices.Concat([]byte("ID3\x04\x00\x00\x00\x00\x00\x04"), frame[:4], frames, []byte("junk"), frames)
		facts, err := inspect.File(file)
		require.NoError(t, err, name)
		assert.InDelta(t, 100*test.seconds, facts.Seconds, 1e-6, name)
		_, err = inspect.File(file[:len(file)-1])
		assert.ErrorIs(t, err, inspect.ErrCutShort, name)
	}
}
