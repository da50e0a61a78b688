package inspect

import (
	"bytes"

	"agentcontroller/shared/model/media"
)

const (
	id3HeaderBytes   = 10
	frameHeaderBytes = 4
)

// Bit rates in kbit/s, for layers I to III and by the header's index. Zero is free or reserved.
var (
	mpeg1BitRates = [3][16]int{
		{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
		{0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
		{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
	}
	mpeg2BitRates = [3][16]int{
		{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
		{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
		{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
	}
)

// sampleRates is by the header's version (2.5, reserved, 2, 1) and index.
var sampleRates = [4][4]int{{11025, 12000, 8000}, {}, {22050, 24000, 16000}, {44100, 48000, 32000}}

// readMP3 adds up the frames, and skips what is between or after them, such as tags.
func readMP3(data []byte) (facts media.Facts, err error) {
	if len(data) >= id3HeaderBytes && bytes.HasPrefix(data, []byte("ID3")) { // its cover picture could pass for frames
		size := int(data[6])<<21 | int(data[7])<<14 | int(data[8])<<7 | int(data[9])
		data = data[min(id3HeaderBytes+size, len(data)):]
	}
	for inStep := true; len(data) >= frameHeaderBytes; {
		size, seconds := mp3Frame(data)
		switch {
		case size > len(data) && inStep:
			return facts, ErrCutShort
		case size == 0 || size > len(data):
			inStep = false
			data = data[1:]
		default:
			inStep = true
			facts.Seconds += seconds
			data = data[size:]
		}
	}
	if facts.Seconds == 0 {
		return facts, ErrCutShort
	}
	return facts, nil
}

// mp3Frame reads a frame's header. The size is zero if it is none.
func mp3Frame(header []byte) (size int, seconds float64) {
	const mpeg1, reservedLayer = 3, 4
	version := header[1] >> 3 & 3
	layer := 4 - header[1]>>1&3
	if header[0] != 0xFF || header[1]&0xE0 != 0xE0 || layer == reservedLayer {
		return 0, 0
	}
	bitRates := &mpeg2BitRates
	if version == mpeg1 {
		bitRates = &mpeg1BitRates
	}
	bitRate := 1000 * bitRates[layer-1][header[2]>>4]
	sampleRate := sampleRates[version][header[2]>>2&3]
	if bitRate == 0 || sampleRate == 0 {
		return 0, 0
	}
	samples := 1152
	slotBytes := 1
	if layer == 1 {
		samples = 384
		slotBytes = 4
	} else if layer == 3 && version != mpeg1 {
		samples = 576
	}
	padding := int(header[2] >> 1 & 1)
	slots := samples/8/slotBytes*bitRate/sampleRate + padding
	return slots * slotBytes, float64(samples) / float64(sampleRate)
}
