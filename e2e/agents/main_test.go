//go:build linux

// Package agents holds one suite for every host, run through the real program and its public API.
//
// It runs in a network namespace that has only loopback, and each agent gets an empty environment,
// a scratch home, a dummy key and a scripted model. Real agents run only if AGENTS names them and
// AGENTS_BIN is the folder of their programs, as make test-agents arranges.
// With TEST_PLATFORM=aws the gateway keeps its data in moto, which runs in that namespace too.
package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"agentcontroller/shared/platform/platformtest"
)

// builtVariable names the folder of our own programs, for this test's second process, which is in the namespace.
const builtVariable = "AGENTS_TEST_BUILT"

var (
	built    string
	isolated bool
)

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	if built = os.Getenv(builtVariable); built != "" {
		isolated = true
		if err := raiseLoopback(); err != nil {
			return 0, err
		}
		return platformtest.Main(m), nil
	}
	if built, err = os.MkdirTemp("", "agentctl"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(built)
	// Codex's sandbox leaves these mount points behind, and an empty .git misleads Go in every folder below.
	for _, left := range []string{"/tmp/.git", "/tmp/.codex", "/tmp/.agents", "/tmp/.aws"} {
		if _, err := os.Lstat(left); errors.Is(err, fs.ErrNotExist) {
			defer os.Remove(left)
		}
	}
	build := exec.Command("go", "build", "-trimpath", "-o", built+string(filepath.Separator), "../../cmd/agentctl", "./...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, out)
	}
	again := exec.Command(os.Args[0], os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), builtVariable+"="+built), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if again.Start() != nil {
		return platformtest.Main(m), nil // the subjects that need the namespace skip
	}
	if exit, failed := errors.AsType[*exec.ExitError](again.Wait()); failed {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
