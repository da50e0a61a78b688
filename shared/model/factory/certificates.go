package factory

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// maxStringBytes is the longest string that ESP-IDF's generator fits in a page of NVS.
const maxStringBytes = 3967

// Certificates is PEM that holds nothing but certificates, and fits in one NVS string.
type Certificates string

// UnmarshalText reads PEM as people save it, or with \n for its line ends. It
// leaves out all else, so that a key in the same file never reaches a board.
func (c *Certificates) UnmarshalText(text []byte) error {
	var lines, kept strings.Builder
	for line := range strings.Lines(strings.NewReplacer(`\n`, "\n", "\uFEFF", "").Replace(string(text))) {
		lines.WriteString(strings.TrimSpace(line) + "\n")
	}
	for block, rest := pem.Decode([]byte(lines.String())); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Errorf("its certificate is damaged (%w)", err)
		}
		kept.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
	}
	switch {
	case kept.Len() == 0:
		return errors.New("it holds no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----")
	case kept.Len() > maxStringBytes:
		return fmt.Errorf("its certificates have %d bytes, and a board holds at most %d: give only the root", kept.Len(), maxStringBytes)
	}
	*c = Certificates(kept.String())
	return nil
}
