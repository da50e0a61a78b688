package release

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"time"
)

const (
	unixProgram    = "agentctl"
	windowsProgram = "agentctl.exe"
)

// packedAt is fixed, so that the same program gives the same checksum.
var packedAt = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func packTar(program []byte) ([]byte, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	err := archive.WriteHeader(&tar.Header{Name: unixProgram, Mode: 0o755, Size: int64(len(program)), ModTime: packedAt})
	if err == nil {
		_, err = archive.Write(program)
	}
	err = errors.Join(err, archive.Close(), compressed.Close())
	return packed.Bytes(), err
}

func unpackTar(packed []byte) ([]byte, error) {
	compressed, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(compressed); ; {
		header, err := archive.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == unixProgram {
			return io.ReadAll(io.LimitReader(archive, MaxBytes))
		}
	}
}

func packZip(program []byte) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: windowsProgram, Method: zip.Deflate, Modified: packedAt})
	if err == nil {
		_, err = entry.Write(program)
	}
	err = errors.Join(err, archive.Close())
	return packed.Bytes(), err
}

func unpackZip(packed []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	entry, err := archive.Open(windowsProgram)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return io.ReadAll(io.LimitReader(entry, MaxBytes))
}
