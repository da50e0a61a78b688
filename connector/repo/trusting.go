package repo

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/trust"
	"agentcontroller/shared/protocol"
)

// noteTrust is called before each turn that we start, and again when any turn is seen to run.
func (s *Service) noteTrust(ctx context.Context, threadID string, p place) {
	s.beginWork(ctx, p)
	s.keepWorktree(threadID)
}

// beginWork looks at the folder only if the project was at rest.
func (s *Service) beginWork(ctx context.Context, p place) {
	s.trusting.Lock()
	defer s.trusting.Unlock()
	if ledger, _ := s.ledgers.Get(p.Project); git.Find(p.Folder) == "" || (!ledger.IsNew() && ledger.AtRest == nil) {
		return
	}
	states, err := s.scan(ctx, p)
	s.warn("Cannot note a project's hooks and settings.", errors.Join(err, s.ledgers.Update(p.Project, func(ledger *trust.Ledger) {
		s.creditUser(ledger, p, states)
		ledger.Work()
	})))
}

// noteRest follows the end of a turn. If it was the project's last, later changes are the user's own.
func (s *Service) noteRest(p place) {
	for end := time.Now().Add(settleWithin); s.isBusy(p.Project); time.Sleep(settlePoll) {
		if time.Now().After(end) || s.life.Err() != nil {
			return
		}
	}
	if git.Find(p.Folder) != "" {
		s.warn("Cannot note a project's hooks and settings.", s.withLedger(s.life, p, func(*trust.Ledger, trust.State) {}))
	}
}

// scan looks at a folder, and at its project's own.
func (s *Service) scan(ctx context.Context, p place) (map[string]trust.State, error) {
	settings, err := s.Sharing.Read()
	if err != nil {
		return nil, err
	}
	states := map[string]trust.State{}
	for _, folder := range slices.Compact([]string{p.Project, p.Folder}) {
		repo, err := s.repository(ctx, folder)
		if err != nil {
			return nil, err
		}
		if states[folder], err = trust.Scan(ctx, repo, settings.SetUp[p.Project]); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// creditUser trusts what was there before any agent, and what has changed while none was at work.
func (s *Service) creditUser(ledger *trust.Ledger, p place, states map[string]trust.State) {
	isNew := ledger.IsNew()
	// A turn that runs at our first look may have begun while the connector was off.
	if ledger.Missed(s.latestTurns(p.Project)) || (!s.followed[p.Project] && s.anyInProject(p.Project, s.foldersOf((*protocol.Thread).Runs))) {
		ledger.Work()
	}
	s.followed[p.Project] = true
	for folder, state := range states {
		if isNew {
			ledger.TrustAll(state)
		}
		ledger.TrustChanges(folder, state)
	}
}

// withLedger brings a project's ledger up to date, and lets use read or change it.
func (s *Service) withLedger(ctx context.Context, p place, use func(*trust.Ledger, trust.State)) error {
	s.trusting.Lock()
	defer s.trusting.Unlock()
	busy := s.isBusy(p.Project)
	states, err := s.scan(ctx, p)
	if err != nil {
		return err
	}
	return s.ledgers.Update(p.Project, func(ledger *trust.Ledger) {
		s.creditUser(ledger, p, states)
		if busy {
			ledger.Work()
		} else {
			for folder, state := range states {
				ledger.Rest(folder, state, s.latestTurns(p.Project))
			}
		}
		use(ledger, states[p.Folder])
	})
}

func (s *Service) anyInProject(project string, folders []string) bool {
	settings, err := s.Sharing.Read()
	return err != nil || slices.ContainsFunc(slices.Compact(slices.Sorted(slices.Values(folders))), func(folder string) bool {
		found, err := locate(settings, folder)
		return err == nil && found.Project == project
	})
}

func (s *Service) foldersOf(wanted func(*protocol.Thread) bool) (folders []string) {
	for _, thread := range s.Hosts.Threads(wanted) {
		folders = append(folders, thread.Folder(thread.Root))
	}
	return folders
}

// isBusy reports whether an agent works, or is about to, in a project or any of its worktrees.
// A merge or a restore counts too, since what that brings into a folder may be an agent's work.
func (s *Service) isBusy(project string) bool {
	folders := s.foldersOf(isWorking)
	s.mu.Lock()
	for _, folder := range s.prompted {
		folders = append(folders, folder)
	}
	for folder := range s.held {
		folders = append(folders, folder)
	}
	s.mu.Unlock()
	return s.anyInProject(project, folders)
}

// latestTurns names the last turn of each thread in a project.
func (s *Service) latestTurns(project string) (turns []string) {
	inProject := map[string]bool{}
	for _, thread := range s.Hosts.Threads(func(thread *protocol.Thread) bool { return thread.LatestTurn != nil && !isWorking(thread) }) {
		folder := thread.Folder(thread.Root)
		if _, known := inProject[folder]; !known {
			inProject[folder] = s.anyInProject(project, []string{folder})
		}
		if inProject[folder] {
			turns = append(turns, protocol.Key(thread.ID, thread.LatestTurn.TurnID))
		}
	}
	slices.Sort(turns)
	return turns
}

// untrusted is nil if all that would run in a folder is trusted.
func (s *Service) untrusted(ctx context.Context, p place, question trust.Question) (untrusted *protocol.Untrusted, _ error) {
	err := s.withLedger(ctx, p, func(ledger *trust.Ledger, now trust.State) {
		question.State = now
		question.InWorktree = p.inWorktree()
		untrusted = ledger.Ask(question)
	})
	return untrusted, err
}

func (s *Service) requireTrust(ctx context.Context, p place, question trust.Question) error {
	untrusted, err := s.untrusted(ctx, p, question)
	if err != nil || untrusted == nil {
		return err
	}
	fault := host.Faultf(protocol.CodeUntrusted, "Hooks, Git's settings or a set-up script changed while an agent worked. Check them, and confirm to go ahead.")
	fault.Git = &protocol.GitResult{Untrusted: untrusted}
	return fault
}

func (s *Service) doubtsSetting(ctx context.Context, p place, name string) (doubts bool) {
	err := s.withLedger(ctx, p, func(ledger *trust.Ledger, now trust.State) { doubts = ledger.DoubtsSetting(now, name) })
	return doubts || err != nil
}
