package inspect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/webp"

	"agentcontroller/shared/model/media"
)

func readPicture(data []byte, decode func(io.Reader) (image.Config, error), whole bool) (media.Facts, error) {
	config, err := decode(bytes.NewReader(data))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), err == nil && !whole:
		return media.Facts{}, ErrCutShort
	case err != nil:
		return media.Facts{}, ErrDamaged
	}
	return media.Facts{Width: config.Width, Height: config.Height}, nil
}

// readJPEG looks for the end mark only past the segments, where a thumbnail has its own. Phones append more after it.
func readJPEG(data []byte) (media.Facts, error) {
	const startOfScan, baseline, progressive = 0xDA, 0xC0, 0xC2
	var size image.Config
	rest := data[2:]
	for len(rest) >= 4 && rest[0] == 0xFF && rest[1] != startOfScan && rest[1] != 0xFF {
		if rest[1] >= baseline && rest[1] <= progressive && len(rest) >= 9 {
			size.Height = int(binary.BigEndian.Uint16(rest[5:]))
			size.Width = int(binary.BigEndian.Uint16(rest[7:]))
		}
		rest = rest[min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest)):]
	}
	decode := func(r io.Reader) (image.Config, error) {
		config, err := jpeg.DecodeConfig(r)
		// Go decodes only the usual kinds of colour subsampling. Others are whole pictures all the same.
		if _, unusual := errors.AsType[jpeg.UnsupportedError](err); unusual && size.Width > 0 {
			return size, nil
		}
		return config, err
	}
	return readPicture(data, decode, bytes.Contains(rest, []byte{0xFF, 0xD9}))
}

func readPNG(data []byte) (media.Facts, error) {
	return readPicture(data, png.DecodeConfig, bytes.Contains(data, []byte("IEND\xAE\x42\x60\x82")))
}

func readWebP(data []byte) (media.Facts, error) {
	return readPicture(data, webp.DecodeConfig, int64(binary.LittleEndian.Uint32(data[4:])) <= int64(len(data)-8))
}
