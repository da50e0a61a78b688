package repo

import (
	"context"
	"errors"
	"strings"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/checkpoint"
	"agentcontroller/connector/repo/receipt"
	"agentcontroller/connector/repo/review"
	"agentcontroller/shared/protocol"
)

// Reads lists the methods that Read answers.
var Reads = []string{
	protocol.MethodChanges, protocol.MethodFileDiff, protocol.MethodFileDiffs, protocol.MethodFile, protocol.MethodReceipt, protocol.MethodCompletions,
	protocol.MethodGitStatus, protocol.MethodPullRequest, protocol.MethodCheckpoints, protocol.MethodPreview,
}

var errNoTurn = host.Faultf(protocol.CodeNoTurn, "This turn has no checkpoint. One is taken before each turn that is started through the gateway.")

// Read answers a question about a thread's folder.
func (s *Service) Read(ctx context.Context, request protocol.Request) (outcome protocol.Outcome, err error) {
	outcome.Status = protocol.StatusCompleted
	p, err := s.placeOf(request.ThreadID)
	if err != nil {
		return outcome, err
	}
	asked := request.Payload
	switch request.Method {
	case protocol.MethodChanges:
		outcome.Changes, err = pointer(s.changes(ctx, p, asked))
	case protocol.MethodFileDiff:
		outcome.FileDiff, err = pointer(s.fileDiff(ctx, p, asked))
	case protocol.MethodFileDiffs:
		outcome.FileDiffs, err = pointer(s.fileDiffs(ctx, p, asked))
	case protocol.MethodFile:
		outcome.File, err = pointer(review.File(p.Folder, asked.Query, asked.Cursor))
	case protocol.MethodReceipt:
		outcome.Receipt, err = pointer(s.receipt(ctx, p, asked.TurnID))
	case protocol.MethodCompletions:
		outcome.Completions, err = s.complete(ctx, p, asked.Query.Text)
	case protocol.MethodGitStatus:
		outcome.GitStatus, err = s.gitStatus(ctx, p)
	case protocol.MethodPullRequest:
		outcome.PullRequest, err = s.pullRequest(ctx, p)
	case protocol.MethodCheckpoints:
		if asked.Query.Scope == protocol.ScopeFolder {
			request.ThreadID = ""
		}
		outcome.Checkpoints, err = pointer(s.checkpoints.Page(ctx, p.Folder, request.ThreadID, asked.Cursor))
	default:
		outcome.Preview, err = s.preview(ctx, p, asked.Query.CheckpointID)
	}
	return outcome, explain(err)
}

func pointer[T any](value T, err error) (*T, error) { return &value, err }

// explain keeps a failure in the folder from being taken for the host's.
func explain(err error) error {
	_, told := errors.AsType[*host.Fault](err)
	_, away := errors.AsType[*host.Away](err)
	if err == nil || told || away || errors.Is(err, host.ErrBadCursor) || errors.Is(err, host.ErrNoThread) {
		return err
	}
	return &host.Fault{Code: protocol.CodeGitFailed, Detail: host.Sentence(err)}
}

func (s *Service) changes(ctx context.Context, p place, asked protocol.Payload) (protocol.ChangeList, error) {
	subject := review.Subject{ThreadID: p.ID, Folder: p.Folder, Scope: asked.Query.Scope, TurnID: asked.TurnID}
	return s.pager.Page(subject, asked.Cursor, func() (protocol.ChangeList, error) {
		if asked.TurnID != "" {
			return s.changesOfTurn(ctx, p, asked.TurnID)
		}
		repo, err := s.repository(ctx, p.Folder)
		if err != nil {
			return protocol.ChangeList{}, err
		}
		return review.Branch(ctx, repo, asked.Query.Scope)
	})
}

func (s *Service) changesOfTurn(ctx context.Context, p place, turnID string) (protocol.ChangeList, error) {
	turn, err := s.turn(ctx, p, turnID)
	if err != nil {
		return protocol.ChangeList{}, err
	}
	files, err := turn.Files(ctx)
	return protocol.ChangeList{TurnID: p.turnNamed(turnID), Files: files, Totals: protocol.TotalsOf(files)}, err
}

// comparison is a branch against its base, or one turn.
type comparison interface {
	Diff(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiff, error)
	Diffs(ctx context.Context, query protocol.Query, cursor string) (protocol.FileDiffList, error)
}

func (s *Service) comparison(ctx context.Context, p place, turnID string) (comparison, error) {
	if turnID != "" {
		return s.turn(ctx, p, turnID)
	}
	repo, err := s.repository(ctx, p.Folder)
	return review.BranchOf{Repo: repo}, err
}

func (s *Service) fileDiff(ctx context.Context, p place, asked protocol.Payload) (protocol.FileDiff, error) {
	compared, err := s.comparison(ctx, p, asked.TurnID)
	if err != nil {
		return protocol.FileDiff{}, err
	}
	return compared.Diff(ctx, asked.Query, asked.Cursor)
}

func (s *Service) fileDiffs(ctx context.Context, p place, asked protocol.Payload) (protocol.FileDiffList, error) {
	compared, err := s.comparison(ctx, p, asked.TurnID)
	if err != nil {
		return protocol.FileDiffList{}, err
	}
	return compared.Diffs(ctx, asked.Query, asked.Cursor)
}

func (p place) turnNamed(turnID string) string {
	if turnID == protocol.LatestTurn && p.LatestTurn != nil {
		return p.LatestTurn.TurnID
	}
	return turnID
}

// findTurn returns the checkpoint before a turn. Until a turn of T3's has ended, we do not know T3's name for it.
func (s *Service) findTurn(ctx context.Context, p place, turnID string) (checkpoint.Checkpoint, error) {
	turnID = p.turnNamed(turnID)
	found, err := s.checkpoints.BeforeTurn(ctx, p.ID, turnID)
	if errors.Is(err, checkpoint.ErrNotFound) && turnID == p.turnNamed(protocol.LatestTurn) {
		if found, err = s.checkpoints.BeforeTurn(ctx, p.ID, ""); err == nil && found.TurnID != "" {
			err = checkpoint.ErrNotFound
		}
	}
	if errors.Is(err, checkpoint.ErrNotFound) {
		return found, errNoTurn
	}
	return found, err
}

// endOf is the folder as a turn left it, or as it is while that runs.
func (s *Service) endOf(ctx context.Context, turn checkpoint.Checkpoint) (checkpoint.Snapshot, checkpoint.Listing, error) {
	if !turn.TurnEnded() {
		return s.checkpoints.Take(ctx, s.subject(ctx, turn.Folder))
	}
	end, err := s.checkpoints.TurnEnd(ctx, turn)
	if err != nil {
		return end, nil, err
	}
	listing, err := s.checkpoints.List(ctx, end)
	return end, listing, err
}

func (s *Service) turn(ctx context.Context, p place, turnID string) (review.Turn, error) {
	before, err := s.findTurn(ctx, p, turnID)
	if err != nil {
		return review.Turn{}, err
	}
	turn := review.Turn{Folder: s.subject(ctx, p.Folder), Store: s.checkpoints, Environment: s.Environment}
	if _, turn.After, err = s.endOf(ctx, before); err != nil {
		return turn, err
	}
	turn.Before, err = s.checkpoints.List(ctx, before.Snapshot)
	return turn, err
}

func (s *Service) receipt(ctx context.Context, p place, turnID string) (protocol.TurnReceipt, error) {
	turnID = p.turnNamed(turnID)
	steps, err := receipt.StepsOf(ctx, p.Host, p.ID, turnID)
	if err != nil {
		return protocol.TurnReceipt{}, err
	}
	turn, err := s.turn(ctx, p, turnID)
	if errors.Is(err, errNoTurn) {
		return steps.Receipt(p.Folder), nil
	} else if err != nil {
		return protocol.TurnReceipt{}, err
	}
	files, err := turn.Files(ctx)
	return steps.ReceiptWith(files, turn.After), err
}

func (s *Service) complete(ctx context.Context, p place, word string) ([]protocol.Completion, error) {
	if typed, isFile := strings.CutPrefix(word, "@"); isFile {
		return review.Complete(ctx, p.Folder, s.repositoryIfAny(ctx, p.Folder), strings.Trim(typed, `"`))
	}
	completions := []protocol.Completion{}
	if !strings.HasPrefix(word, "/") {
		return completions, nil
	}
	for _, command := range p.Host.Commands(ctx, p.ID) {
		if strings.HasPrefix(strings.ToLower(command.Text), strings.ToLower(word)) && len(completions) < protocol.MaxCompletions {
			completions = append(completions, command)
		}
	}
	return completions, nil
}
