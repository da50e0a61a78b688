package jobs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"agentcontroller/shared/protocol"
)

const (
	superviseWord = "supervise-job"
	lookEvery     = 200 * time.Millisecond
	// grace is between asking a job to stop and killing it.
	grace = 5 * time.Second
)

// Whatever program holds a connector can be its supervisor, with nothing to remember in its main.
func init() {
	if len(os.Args) == 3 && os.Args[1] == superviseWord {
		if supervise(folder(os.Args[2])) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// spawn starts a supervisor that no signal to the connector's terminal reaches.
func (f folder) spawn(environment []string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	supervisor := exec.CommandContext(context.Background(), self, superviseWord, string(f))
	supervisor.Env = environment
	detach(supervisor)
	return supervisor, supervisor.Start()
}

// supervise holds the lock for as long as it lives, and stores that the job may have run before it does.
func supervise(f folder) error {
	stopping, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	lock := f.lock()
	if err := lock.Lock(); err != nil || f.has(stateFile) {
		return err
	}
	defer lock.Close()
	if f.unwanted() {
		return f.write(stateFile, protocol.JobReport{State: protocol.JobCancelled, Detail: neverStarted})
	}
	state := protocol.JobReport{State: protocol.JobRunning, StartedAt: time.Now().Round(0)}
	if err := f.write(stateFile, state); err != nil {
		return err
	}
	state.State, state.Detail, state.ExitCode = run(stopping, f, read[order](f, orderFile), state.StartedAt)
	state.EndedAt = time.Now()
	return f.write(stateFile, state)
}

func run(stopping context.Context, f folder, job order, startedAt time.Time) (state, detail string, exitCode *int) {
	if _, err := os.Stat(job.Folder); err != nil {
		return protocol.JobFailed, fmt.Sprintf("It could not start, since the folder %s is gone.", job.Folder), nil
	}
	command := shell(job.Command)
	command.Dir = job.Folder
	finishLog, err := f.startLogged(command)
	if err != nil {
		return protocol.JobFailed, fmt.Sprintf("It could not start: %v.", err), nil
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // its ProcessState says how
		close(exited)
	}()
	// By the wall clock, which runs while the machine sleeps.
	state, detail = await(stopping, f, exited, startedAt.Add(time.Duration(job.TimeoutMinutes)*time.Minute))
	if state != "" {
		stopAll(command, exited)
	}
	finishLog()
	killStragglers(command)
	switch code := command.ProcessState.ExitCode(); {
	case state != "":
		return state, detail, nil
	case code < 0:
		return protocol.JobFailed, fmt.Sprintf("It was ended by a %v.", command.ProcessState), nil
	case code > 0:
		return protocol.JobFailed, "", &code
	default:
		return protocol.JobSucceeded, "", &code
	}
}

// await returns no state when the job has ended by itself, and otherwise that in which it is to be stopped.
func await(stopping context.Context, f folder, exited <-chan struct{}, deadline time.Time) (state, detail string) {
	for {
		select {
		case <-exited:
			return "", ""
		case <-stopping.Done():
			return protocol.JobFailed, "It was stopped, since the machine or its service was shutting down."
		case <-time.After(lookEvery):
		}
		if f.unwanted() {
			return protocol.JobCancelled, ""
		}
		if time.Now().After(deadline) {
			return protocol.JobTimedOut, "It reached its time limit."
		}
	}
}
