package inspect

import (
	"math/bits"
	"time"

	"agentcontroller/shared/model/media"
)

// Matroska's elements.
const (
	segment, info, tracks, trackEntry, audio, cluster, blockGroup = 0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, 0xE1, 0x1F43B675, 0xA0

	timestampScale, channels, clusterTime, simpleBlock, block = 0x2AD7B1, 0x9F, 0xE7, 0xA3, 0xA1
)

// readWebM steps into containers without regard to where they end, since a browser's recorder leaves that open.
func readWebM(data []byte) (facts media.Facts, err error) {
	var sound, samples bool
	tick := float64(time.Millisecond)
	clusterAt := 0.0
	for len(data) > 0 {
		id, rest, idErr := varint(data)
		size, body, sizeErr := varint(rest)
		if idErr != nil {
			return facts, idErr
		} else if sizeErr != nil {
			return facts, sizeErr
		}
		marker := uint64(1) << (7 * (len(rest) - len(body)))
		size -= marker
		if size == marker-1 {
			size = 0 // left open
		}
		if size > uint64(len(body)) {
			return facts, ErrCutShort
		}
		data = body[size:]
		body = body[:size]
		switch id {
		case segment, info, tracks, trackEntry, audio, cluster, blockGroup:
			sound = sound || id == audio
			data = body[:len(body)+len(data)]
		case timestampScale:
			tick = float64(number(body))
		case channels:
			facts.Channels = int(number(body))
		case clusterTime:
			clusterAt = float64(number(body))
		case simpleBlock, block:
			if _, after, _ := varint(body); len(after) >= 2 { // the track's number, then the time within the cluster
				samples = true
				facts.Seconds = (clusterAt + float64(int16(number(after[:2])))) * tick / float64(time.Second)
			}
		}
	}
	if !sound || !samples {
		return facts, ErrNoSound
	}
	return facts, nil
}

// varint reads a number whose first set bit marks its width, and leaves that bit in.
func varint(data []byte) (value uint64, rest []byte, err error) {
	if len(data) == 0 {
		return 0, nil, ErrCutShort
	}
	switch width := bits.LeadingZeros8(data[0]) + 1; {
	case width > 8:
		return 0, nil, ErrDamaged
	case width > len(data):
		return 0, nil, ErrCutShort
	default:
		return number(data[:width]), data[width:], nil
	}
}

func number(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}
