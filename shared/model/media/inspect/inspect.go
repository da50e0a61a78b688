// Package inspect says what a file is, from its bytes. It reads headers and
// framing and decodes no sample or pixel, so a small file cannot take much memory.
package inspect

import (
	"errors"
	"fmt"

	"github.com/gabriel-vasile/mimetype"

	"agentcontroller/shared/model/media"
)

// Errors, which follow the words "The file".
var (
	ErrCutShort = errors.New("is cut short: it ends before its last part does")
	ErrDamaged  = errors.New("is damaged: its headers cannot be read")
	ErrNoSound  = errors.New("has no sound in it")
)

// OtherType is a file of a type that we do not take.
type OtherType struct{ ContentType string }

func (o OtherType) Error() string {
	if o.ContentType == "application/octet-stream" {
		return "is not audio or a picture"
	}
	return "is " + o.ContentType + ", which is not supported"
}

var formats = []struct {
	contentType string
	sniffedAs   []string
	read        func([]byte) (media.Facts, error)
}{
	{"audio/wav", []string{"audio/wav"}, readWAV},
	{"audio/mpeg", []string{"audio/mpeg"}, readMP3},
	{"audio/mp4", []string{"audio/mp4", "audio/x-m4a", "video/mp4", "video/3gpp"}, readMP4},
	{"audio/webm", []string{"video/webm"}, readWebM},
	{"audio/ogg", []string{"audio/ogg"}, readOgg},
	{"image/jpeg", []string{"image/jpeg"}, readJPEG},
	{"image/png", []string{"image/png", "image/apng", "image/vnd.mozilla.apng"}, readPNG},
	{"image/webp", []string{"image/webp"}, readWebP},
}

// File reads a whole file.
func File(data []byte) (media.Facts, error) {
	sniffed := mimetype.Detect(data)
	for _, format := range formats {
		if mimetype.EqualsAny(sniffed.String(), format.sniffedAs...) {
			facts, err := format.read(data)
			facts.ContentType = format.contentType
			if err != nil {
				err = fmt.Errorf("(%s) %w", format.contentType, err)
			}
			return facts, err
		}
	}
	return media.Facts{}, OtherType{sniffed.String()}
}
