// Package release packs agentctl into the archives that users download, and unpacks them for an update.
package release

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A release is a folder of archives with these two files, which a gateway serves under Path.
const (
	Path          = "/downloads/"
	ManifestFile  = "release.json"
	ChecksumsFile = "checksums.txt"
	// MaxBytes bounds an archive, and the program in it.
	MaxBytes = 256 << 20
)

// Manifest lists a release's archives. Every earlier agentctl must be able to read it.
type Manifest struct {
	Version  string    `json:"version"`
	Archives []Archive `json:"archives"`
}

// Archive is agentctl for one system.
type Archive struct {
	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// ProgramSHA256 is that of the program inside, by which one knows that it is current.
	ProgramSHA256 string `json:"programSha256"`
}

// Checksum is as sha256sum prints it.
func Checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Add writes one system's archive into dir.
func (m *Manifest) Add(dir, system, arch string, program []byte) error {
	archive := Archive{OS: system, Arch: arch, Name: "agentctl_" + system + "_" + arch + ".tar.gz", ProgramSHA256: Checksum(program)}
	pack := packTar
	if system == "windows" {
		archive.Name = "agentctl_windows_" + arch + ".zip"
		pack = packZip
	}
	packed, err := pack(program)
	if err != nil {
		return err
	}
	archive.SHA256 = Checksum(packed)
	m.Archives = append(m.Archives, archive)
	return os.WriteFile(filepath.Join(dir, archive.Name), packed, 0o644)
}

// Save writes the manifest and the checksums into dir.
func (m *Manifest) Save(dir string) error {
	var checksums strings.Builder
	for _, archive := range m.Archives {
		fmt.Fprintf(&checksums, "%s  %s\n", archive.SHA256, archive.Name)
	}
	manifest, err := json.MarshalIndent(m, "", "  ")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, ChecksumsFile), []byte(checksums.String()), 0o644)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ManifestFile), append(manifest, '\n'), 0o644)
}

// Unpack returns the program in a download, once both have their checksums.
func (a Archive) Unpack(packed []byte) ([]byte, error) {
	if Checksum(packed) != a.SHA256 {
		return nil, fmt.Errorf("%s does not have the checksum that its release lists", a.Name)
	}
	unpack := unpackTar
	if a.OS == "windows" {
		unpack = unpackZip
	}
	program, err := unpack(packed)
	if err == nil && Checksum(program) != a.ProgramSHA256 {
		err = fmt.Errorf("the program in %s does not have the checksum that its release lists", a.Name)
	}
	return program, err
}
