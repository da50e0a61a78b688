package inspect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/abema/go-mp4"

	"agentcontroller/shared/model/media"
)

var little = binary.LittleEndian

// openLength and above is what recorders write for a length that they do not know yet. Some write 0.
const openLength = 0x7FFF0000

func readWAV(data []byte) (facts media.Facts, err error) {
	var bytesPerSecond uint32
	for rest := data[12:]; len(rest) >= 8; {
		name := string(rest[:4])
		size := int64(little.Uint32(rest[4:]))
		body := rest[8:]
		if name == "data" && (size == 0 || size >= openLength) {
			size = int64(len(body))
		}
		switch {
		case size > int64(len(body)):
			return facts, ErrCutShort
		case name == "fmt " && size >= 16:
			facts.Channels = int(little.Uint16(body[2:]))
			facts.SampleRate = int(little.Uint32(body[4:]))
			bytesPerSecond = little.Uint32(body[8:])
		case name == "data" && bytesPerSecond == 0:
			return facts, ErrDamaged
		case name == "data" && size == 0:
			return facts, ErrNoSound
		case name == "data":
			facts.Seconds = float64(size) / float64(bytesPerSecond)
			return facts, nil
		}
		rest = body[min(size+size%2, int64(len(body))):]
	}
	return facts, ErrCutShort
}

// readMP4 reads only boxes of a fixed size: the library would allocate whatever a table claims.
func readMP4(data []byte) (facts media.Facts, err error) {
	var timescale, length uint64
	var indexed, sound, samples bool
	_, err = mp4.ReadBoxStructure(bytes.NewReader(data), func(h *mp4.ReadHandle) (any, error) {
		if h.BoxInfo.Size > uint64(len(data))-h.BoxInfo.Offset {
			return nil, ErrCutShort
		}
		switch kind := h.BoxInfo.Type.String(); kind {
		case "moov", "trak", "mdia", "moof", "traf":
			indexed = indexed || kind == "moov"
			if len(h.Path) > 3 {
				return nil, ErrDamaged
			}
			return h.Expand()
		case "mdat":
			samples = samples || h.BoxInfo.Size > h.BoxInfo.HeaderSize
		case "mdhd", "hdlr", "tfdt":
			box, _, err := h.ReadPayload()
			switch box := box.(type) {
			case *mp4.Mdhd:
				// All ones is a length that is not known.
				timescale = max(timescale, uint64(box.Timescale))
				if uint32(box.GetDuration()) != 1<<32-1 {
					length = max(length, box.GetDuration())
				}
			case *mp4.Hdlr:
				sound = sound || string(box.HandlerType[:]) == "soun"
			case *mp4.Tfdt:
				length = max(length, box.GetBaseMediaDecodeTime())
			}
			return nil, err
		}
		return nil, nil
	})
	switch {
	case errors.Is(err, ErrCutShort), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), err == nil && !indexed:
		return facts, ErrCutShort
	case err != nil || timescale == 0:
		return facts, ErrDamaged
	case !sound || !samples:
		return facts, ErrNoSound
	}
	return media.Facts{Seconds: float64(length) / float64(timescale)}, nil
}

func readOgg(data []byte) (facts media.Facts, err error) {
	const headerBytes, opusRate = 27, 48_000
	var samples int64
	for rest := data; len(rest) > 0 && bytes.HasPrefix([]byte("OggS"), rest[:min(len(rest), 4)]); {
		if len(rest) < headerBytes || len(rest) < headerBytes+int(rest[26]) {
			return facts, ErrCutShort
		}
		start := headerBytes + int(rest[26])
		size := 0
		for _, segment := range rest[headerBytes:start] {
			size += int(segment)
		}
		switch body := rest[start:]; {
		case size > len(body):
			return facts, ErrCutShort
		case size >= 16 && bytes.HasPrefix(body, []byte("OpusHead")):
			facts.Channels = int(body[9])
			facts.SampleRate = opusRate
		case size >= 16 && bytes.HasPrefix(body, []byte("\x01vorbis")):
			facts.Channels = int(body[11])
			facts.SampleRate = int(little.Uint32(body[12:]))
		}
		samples = max(samples, int64(little.Uint64(rest[6:])))
		rest = rest[start+size:]
	}
	if samples == 0 {
		return facts, ErrNoSound
	}
	if facts.SampleRate > 0 {
		facts.Seconds = float64(samples) / float64(facts.SampleRate)
	}
	return facts, nil
}
