package cloudflared

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"agentcontroller/shared/httpapi"
	"agentcontroller/shared/shellrules"
)

// LatestRelease describes Cloudflare's newest release.
const LatestRelease = "https://api.github.com/repos/cloudflare/cloudflared/releases/latest"

const (
	releasesPage    = "https://github.com/cloudflare/cloudflared/releases/latest"
	maxProgramBytes = 200 << 20
	maxReleaseBytes = 4 << 20
	downloadTimeout = 15 * time.Minute
)

// System is a kind of machine, in Go's words.
type System struct{ OS, Arch string }

// ThisSystem is the one that agentctl runs on.
func ThisSystem() System { return System{runtime.GOOS, runtime.GOARCH} }

// asset names its file in a release. Windows on Arm has none of its own, and runs the one for x64.
func (s System) asset() string {
	switch s.OS {
	case "darwin":
		return "cloudflared-darwin-" + s.Arch + ".tgz"
	case "windows":
		return "cloudflared-windows-amd64.exe"
	default:
		return "cloudflared-" + s.OS + "-" + s.Arch
	}
}

// HowToInstall is a command that installs cloudflared at path, or on PATH.
func (s System) HowToInstall(path string) string {
	switch s.OS {
	case "darwin":
		return "brew install cloudflared"
	case "windows":
		return "winget install --id Cloudflare.cloudflared"
	default:
		quoted := shellrules.SingleQuote(path)
		return fmt.Sprintf("curl -fL --create-dirs -o %s %s/download/%s && chmod +x %s", quoted, releasesPage, s.asset(), quoted)
	}
}

// OwnPath is where a download is kept in agentctl's folder.
func OwnPath(stateDir string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(stateDir, "bin", "cloudflared.exe")
	}
	return filepath.Join(stateDir, "bin", "cloudflared")
}

// Find prefers the cloudflared on PATH, which something keeps up to date, to a download.
func Find(stateDir string) (program string, found bool) {
	for _, candidate := range []string{"cloudflared", OwnPath(stateDir)} {
		if program, err := exec.LookPath(candidate); err == nil {
			return program, true
		}
	}
	return "", false
}

type releaseAsset struct {
	Name string `json:"name"`
	URL  string `json:"browser_download_url"`
	// Digest is of the file as it is served. The sums in a release's notes are, for macOS, of the program inside.
	Digest string `json:"digest"`
}

// Download puts a release's program at path, once it matches the digest that the release publishes.
func (s System) Download(ctx context.Context, releaseURL, path string) (version string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	var release struct {
		Version string         `json:"tag_name"`
		Assets  []releaseAsset `json:"assets"`
	}
	description, err := fetch(ctx, releaseURL, maxReleaseBytes)
	if err != nil {
		return "", err
	}
	if err := json.Unmarshal(description, &release); err != nil {
		return "", fmt.Errorf("%s describes no release: %w", releaseURL, err)
	}
	at := slices.IndexFunc(release.Assets, func(a releaseAsset) bool { return a.Name == s.asset() })
	if at < 0 {
		return "", fmt.Errorf("release %s has no %s", release.Version, s.asset())
	}
	program, err := release.Assets[at].program(ctx)
	if err != nil {
		return "", err
	}
	return release.Version, saveProgram(path, program)
}

func (a releaseAsset) program(ctx context.Context) ([]byte, error) {
	if !strings.HasPrefix(a.Digest, "sha256:") {
		return nil, fmt.Errorf("the release publishes no SHA-256 of %s, so it cannot be checked", a.Name)
	}
	content, err := fetch(ctx, a.URL, maxProgramBytes)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(a.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256(content))) {
		return nil, fmt.Errorf("%s does not match the SHA-256 that the release publishes, so it was not kept", a.Name)
	}
	if strings.HasSuffix(a.Name, ".tgz") {
		return unpack(content)
	}
	return content, nil
}

func unpack(archive []byte) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(plain); ; {
		file, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("the archive has no cloudflared: %w", err)
		}
		if path.Base(file.Name) == "cloudflared" && file.Typeflag == tar.TypeReg && file.Size <= maxProgramBytes {
			return io.ReadAll(files)
		}
	}
}

// saveProgram leaves either nothing at path, or a whole program that can be run.
func saveProgram(path string, program []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(program)
	if err := errors.Join(err, next.Chmod(0o755), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

// encryptedOnly refuses plain HTTP over a network, after a redirect too: the digest comes the same way as the program.
type encryptedOnly struct{}

func (encryptedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !httpapi.IsLoopbackHost(request.URL.Host) {
		return nil, errors.New("it is not an https:// address")
	}
	return http.DefaultTransport.RoundTrip(request)
}

func fetch(ctx context.Context, address string, limit int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: encryptedOnly{}}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot fetch %s: %w", address, failure.Err) // its own text has the long, signed address of a redirect
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", address, limit>>20)
	}
	return content, err
}
