//go:build !linux && !darwin

package wrapper

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

// Run is Become, since there is no terminal to give the program here.
func Run(options Options) error { return Become(options.Command) }

// Lead is Become.
func Lead(command []string) error { return Become(command) }

// Become runs a program and exits with its status. It returns only if that cannot start.
func Become(command []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the program gets Ctrl-C too, and decides
	program := exec.Command(command[0], command[1:]...)  //nolint:noctx // it ends when its user says
	program.Stdin = os.Stdin
	program.Stdout = os.Stdout
	program.Stderr = os.Stderr
	err := program.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
		os.Exit(program.ProcessState.ExitCode())
	}
	return err
}
