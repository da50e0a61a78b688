// Package github finds and opens pull requests with the user's own gh.
//
// gh runs in a folder of ours and is told the repository by name, so it reads none of the repository's settings.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/program"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/protocol/lazy"
)

const (
	longestCall = time.Minute
	maxChecks   = 100
	maxURLBytes = 500
	// maxChecksBytes keeps a pull request within one message.
	maxChecksBytes = 24 << 10
	// exitSignedOut is gh's exit code when it has no token.
	exitSignedOut = 4
)

// These mean that gh cannot work on this machine.
var (
	ErrMissing   = host.Faultf(protocol.CodeGitFailed, "A pull request needs GitHub's gh, which is not installed on this machine.")
	ErrSignedOut = host.Faultf(protocol.CodeGitFailed, "gh is not signed in. Run gh auth login on this machine.")
)

// remoteURL matches https://host/owner/name, ssh://git@host:22/owner/name and git@host:owner/name.
var remoteURL = lazy.Regexp(`^(?:(?:https?|ssh|git)://(?:[^/]*@)?(\w[\w.-]+)(?::\d+)?/|(?:[^/:]*@)?(\w[\w.-]+):)([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)

// Repository is one on GitHub or GitHub Enterprise.
type Repository struct {
	// name is host/owner/name.
	name        string
	desk        program.Desk
	environment []string
}

// At is false for a remote whose address cannot be a GitHub repository's.
func At(url string, desk program.Desk, environment []string) (Repository, bool) {
	parts := remoteURL().FindStringSubmatch(url)
	if parts == nil {
		return Repository{}, false
	}
	return Repository{name: parts[1] + parts[2] + "/" + parts[3], desk: desk, environment: environment}, true
}

// Installed reports whether there is a gh to run.
func Installed() bool {
	_, err := exec.LookPath("gh")
	return err == nil
}

func (r Repository) run(ctx context.Context, input string, args ...string) ([]byte, error) {
	environment := slices.Concat(r.environment, []string{"GIT_DIR=" + os.DevNull, "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=0"})
	command := program.Command(string(r.desk), environment, "gh", append(args, "--repo="+r.name)...)
	result, err := r.desk.Run(ctx, program.Call{Command: command, Input: input, Limit: longestCall, Answers: true})
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, ErrMissing
	case err != nil:
		return nil, fmt.Errorf("gh failed: %w", err)
	case result.ExitCode == exitSignedOut:
		return nil, ErrSignedOut
	case result.ExitCode != 0:
		fault := host.Faultf(protocol.CodeGitFailed, "gh failed: %s", host.Start(result.Output, host.MaxErrorBytes/2))
		fault.Git = &protocol.GitResult{Output: result.Output}
		return nil, fault
	default:
		return result.Answer, nil
	}
}

// listed is a pull request as gh prints it.
type listed struct {
	Number                     int
	Title, URL, State          string
	IsDraft, IsCrossRepository bool
	StatusCheckRollup          []check
}

// check is a check run, or with Context a commit status.
type check struct {
	Name, Status, Conclusion, DetailsURL string
	Context, State, TargetURL            string
}

const listFields = "number,title,url,state,isDraft,isCrossRepository"

// find returns the branch's open pull request, or else its newest, or nil.
func (r Repository) find(ctx context.Context, branch, fields string) (*listed, error) {
	answer, err := r.run(ctx, "", "pr", "list", "--head="+branch, "--state=all", "--limit=20", "--json="+fields)
	if err != nil {
		return nil, err
	}
	var all []*listed
	if err := json.Unmarshal(answer, &all); err != nil {
		return nil, fmt.Errorf("read gh's answer: %w", err)
	}
	// Anyone's fork may have a branch of the same name.
	all = slices.DeleteFunc(all, func(one *listed) bool { return one == nil || one.IsCrossRepository })
	if len(all) == 0 {
		return nil, nil
	}
	return all[max(slices.IndexFunc(all, func(one *listed) bool { return one.State == "OPEN" }), 0)], nil
}

// OpenURL is empty unless the branch has an open pull request.
func (r Repository) OpenURL(ctx context.Context, branch string) (string, error) {
	found, err := r.find(ctx, branch, listFields)
	if found == nil || found.State != "OPEN" {
		return "", err
	}
	return link(found.URL), nil
}

// PullRequest is nil if the branch has none.
func (r Repository) PullRequest(ctx context.Context, branch string) (*protocol.PullRequest, error) {
	found, err := r.find(ctx, branch, listFields+",statusCheckRollup")
	if found == nil {
		return nil, err
	}
	shown := &protocol.PullRequest{
		Number: found.Number, Title: host.Start(found.Title, host.MaxNameBytes), URL: link(found.URL),
		State: strings.ToLower(found.State), Checks: []protocol.Check{},
	}
	if found.IsDraft && found.State == "OPEN" {
		shown.State = "draft"
	}
	size := 0
	for _, c := range found.StatusCheckRollup[:min(len(found.StatusCheckRollup), maxChecks)] {
		one := protocol.Check{Name: host.Start(cmp.Or(c.Name, c.Context), host.MaxNameBytes), State: c.state(), URL: link(cmp.Or(c.DetailsURL, c.TargetURL))}
		if size += protocol.Size(one); size > maxChecksBytes {
			break
		}
		shown.Checks = append(shown.Checks, one)
	}
	return shown, nil
}

func (c check) state() string {
	switch cmp.Or(c.Conclusion, c.State) {
	case "", "PENDING", "EXPECTED":
		return "pending"
	case "SUCCESS":
		return "passed"
	case "SKIPPED", "NEUTRAL", "STALE":
		return "skipped"
	default:
		return "failed"
	}
}

// link drops what is no web address, since anyone's check can name one.
func link(url string) string {
	if len(url) > maxURLBytes || (!strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://")) {
		return ""
	}
	return url
}

// Create opens a pull request for a branch that has been pushed, and returns its address.
func (r Repository) Create(ctx context.Context, branch, base string, order protocol.GitOrder) (string, error) {
	args := []string{"pr", "create", "--head=" + branch, "--base=" + base, "--title=" + cmp.Or(order.Title, branch), "--body-file=-"}
	if order.Draft {
		args = append(args, "--draft")
	}
	answer, err := r.run(ctx, order.Body, args...)
	if err == nil {
		return link(strings.TrimSpace(string(answer))), nil
	}
	// Only GitHub's reply may have been lost.
	if url, _ := r.OpenURL(ctx, branch); url != "" {
		return url, nil
	}
	if fault, told := errors.AsType[*host.Fault](err); told {
		return "", &host.Fault{Code: fault.Code, Detail: "The branch is pushed, but no pull request was opened. " + fault.Detail, Git: fault.Git}
	}
	return "", err
}
