package jobs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"agentcontroller/connector/tools"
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
		stopping, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) // until we exit
		if supervise(stopping, folder(os.Args[2]), startShell) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// Shell starts a job's command line, with its output in the job's folder. exited closes when that has ended.
// finish ends all that it has started, by asking first if it is stopped early, and says how it ended.
type Shell func(jobFolder string, job protocol.JobCommand) (exited <-chan struct{}, finish func(early bool) Exit, _ error)

// Exit is how a job's shell ended, as os.ProcessState says it.
type Exit interface {
	ExitCode() int
	String() string
}

// StandIn is a supervisor's process in the simulation. It calls supervise, with a shell of its own.
type StandIn func(supervise func(stopping context.Context, shell Shell) error) error

// spawn starts a supervisor that no signal to the connector's terminal reaches.
func (k *Keeper) spawn(f folder) (wait func() error, _ error) {
	if k.StandIn != nil {
		return func() error {
			return k.StandIn(func(stopping context.Context, shell Shell) error { return supervise(stopping, f, shell) })
		}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	supervisor := exec.CommandContext(context.Background(), self, superviseWord, string(f))
	supervisor.Env = tools.Environment("SHELL", "SSH_AUTH_SOCK")
	detach(supervisor)
	return supervisor.Wait, supervisor.Start()
}

// supervise holds the lock for as long as it lives, and stores that the job may have run before it does.
func supervise(stopping context.Context, f folder, start Shell) error {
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
	state.State, state.Detail, state.ExitCode = run(stopping, f, start, read[order](f, orderFile), state.StartedAt)
	state.EndedAt = time.Now()
	return f.write(stateFile, state)
}

func run(stopping context.Context, f folder, start Shell, job order, startedAt time.Time) (state, detail string, exitCode *int) {
	if _, err := os.Stat(job.Folder); err != nil {
		return protocol.JobFailed, fmt.Sprintf("It could not start, since the folder %s is gone.", job.Folder), nil
	}
	exited, finish, err := start(string(f), job.JobCommand)
	if err != nil {
		return protocol.JobFailed, fmt.Sprintf("It could not start: %v.", err), nil
	}
	// By the wall clock, which runs while the machine sleeps.
	state, detail = await(stopping, f, exited, startedAt.Add(time.Duration(job.TimeoutMinutes)*time.Minute))
	exit := finish(state != "")
	switch code := exit.ExitCode(); {
	case state != "":
		return state, detail, nil
	case code < 0:
		return protocol.JobFailed, fmt.Sprintf("It was ended by a %v.", exit), nil
	case code > 0:
		return protocol.JobFailed, "", &code
	default:
		return protocol.JobSucceeded, "", &code
	}
}

func startShell(jobFolder string, job protocol.JobCommand) (_ <-chan struct{}, finish func(early bool) Exit, _ error) {
	command := shell(job.Command)
	command.Dir = job.Folder
	finishLog, err := folder(jobFolder).startLogged(command)
	if err != nil {
		return nil, nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // its ProcessState says how
		close(exited)
	}()
	return exited, func(early bool) Exit {
		if early {
			stopAll(command, exited)
		}
		finishLog()
		killStragglers(command)
		return command.ProcessState
	}, nil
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
