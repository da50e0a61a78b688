package ship

import (
	"context"
	"strconv"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/github"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

// maxListBytes bounds a list of names, so that several fit in one outcome.
const maxListBytes = 4 << 10

// FirstNames is the start of a list, fit to be shown.
func FirstNames(names []string, limit int) []string {
	first := []string{}
	size := 0
	for _, name := range names[:min(len(names), limit)] {
		name = host.Start(name, host.MaxNameBytes)
		if size += protocol.Size(name); size > maxListBytes {
			break
		}
		first = append(first, name)
	}
	return first
}

// count is the number of commits that some revisions reach, and none of the others does.
func count(ctx context.Context, repo *git.Repo, revisions []string, others ...string) (int, error) {
	args := append([]string{"rev-list", "--count"}, revisions...)
	for _, other := range others {
		args = append(args, "^"+other)
	}
	number, err := repo.Line(ctx, append(args, "--")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(number)
}

// Status only reads.
func Status(ctx context.Context, repo *git.Repo) (*protocol.GitStatus, error) {
	list, err := review.Uncounted(ctx, repo, protocol.ScopeUncommitted)
	if err != nil {
		return nil, err
	}
	status := &protocol.GitStatus{Branch: repo.Branch, Remote: PushRemote(repo), Uncommitted: len(list.Files), Actions: []string{}}
	offer := func(action string, works bool) {
		if works {
			status.Actions = append(status.Actions, action)
		}
	}
	free := checkNothingUnderWay(repo) == nil
	offer(protocol.GitCommit, free)
	if repo.Head == "" || repo.Branch == "" {
		return status, nil
	}
	base, err := repo.Base(ctx)
	if err != nil {
		return nil, err
	}
	status.Base = base.Name
	_, onHub := Job{Repo: repo}.Hub()
	offer(protocol.GitPush, status.Remote != "")
	offer(protocol.GitPullRequest, base.Name != "" && onHub && github.Installed())
	offer(protocol.GitMerge, free && base.Name != "")
	offer(protocol.GitUpdate, free && len(base.Refs()) > 0)
	return status, countCommits(ctx, repo, base, status)
}

func countCommits(ctx context.Context, repo *git.Repo, base git.Base, status *protocol.GitStatus) (err error) {
	head := []string{repo.Head}
	if len(base.Refs()) > 0 {
		if status.Ahead, err = count(ctx, repo, head, base.Refs()...); err != nil {
			return err
		}
		if status.Behind, err = count(ctx, repo, base.Refs(), repo.Head); err != nil {
			return err
		}
	}
	if status.Remote == "" {
		return nil
	}
	pushed, err := repo.Resolve(ctx, "refs/remotes/"+status.Remote+"/"+repo.Branch)
	switch {
	case err != nil:
	case pushed != "":
		status.Unpushed, err = count(ctx, repo, head, pushed)
	default:
		status.Unpushed, err = count(ctx, repo, []string{repo.Head, "--not", "--remotes=" + status.Remote})
	}
	return err
}
