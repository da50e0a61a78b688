package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"agentcontroller/connector/repo/git"
	"agentcontroller/connector/repo/review"
	"agentcontroller/connector/sharing"
	"agentcontroller/shared/protocol"
)

const (
	// surveyEvery is how often the running threads of one project's worktrees are compared.
	surveyEvery     = 10 * time.Second
	longestSurvey   = time.Minute
	maxOverlapPaths = 5
)

// annotations is what records are told, kept so that telling them waits for nothing.
type annotations struct {
	settings sharing.Settings
	// located has what was found of each folder that a thread names. It is nil for one that is not shared.
	located map[string]*located
	// running and cards are by their records' keys. A Reset moves them to their former maps, from which those that still exist come back.
	running, formerRunning map[string]*runner
	cards, formerCards     map[string]*card
	surveying              bool
	// seenRunning has each thread's last turn that a record showed as running.
	seenRunning sync.Map
}

type located struct {
	place
	hasGit bool
}

// runner is a thread whose turn runs in a shared folder.
type runner struct {
	place
	threadID string
	// paths are those that its branch had changed at the last survey.
	paths map[string]bool
}

// Reset implements hosts.Annotator.
func (s *Service) Reset() {
	settings, err := s.Sharing.Read()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil { // the local host tells of a file that cannot be read
		s.settings = settings
	}
	s.located = map[string]*located{}
	s.formerRunning = s.running
	s.formerCards = s.cards
	s.running = map[string]*runner{}
	s.cards = map[string]*card{}
}

// Annotate implements hosts.Annotator.
func (s *Service) Annotate(record protocol.Record, root string) protocol.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case record.Thread != nil:
		record.Thread = s.annotateThread(record.Key, *record.Thread, root)
	case record.Blocker != nil:
		record.Blocker = s.annotateCard(record.Key, *record.Blocker)
	case record.Kind == protocol.KindThread:
		s.setRunning(record.Key, nil)
	default:
		delete(s.cards, record.Key)
	}
	return record
}

func (s *Service) annotateThread(key string, thread protocol.Thread, root string) *protocol.Thread {
	runs := thread.Runs()
	if former := s.formerRunning[key]; former != nil {
		s.running[key] = former
		delete(s.formerRunning, key)
	}
	found := s.find(thread.Folder(root), runs != (s.running[key] != nil))
	if found == nil || !runs {
		s.setRunning(key, nil)
	} else if s.running[key] == nil {
		s.seenRunning.Store(thread.ID, thread.LatestTurn.TurnID)
		s.setRunning(key, &runner{place: found.place, threadID: thread.ID})
	}
	if found == nil {
		return &thread
	}
	notes, _ := s.notes.Get(thread.ID)
	thread.Checkout = &protocol.Checkout{Git: found.hasGit, Changed: notes.Changed, UndoProblem: notes.UndoProblem, OwnedWorktree: s.ownsWorktree(found.Folder)}
	if notes.Branch != "" {
		thread.Branch = &notes.Branch
	}
	if self := s.running[key]; self != nil {
		s.warnOfOthers(self, thread.Checkout)
	}
	return &thread
}

// find looks at the disk once for each folder, and again when a turn begins or ends there.
func (s *Service) find(folder string, again bool) *located {
	found, known := s.located[folder]
	if (known && !again) || len(s.settings.Projects) == 0 {
		return found
	}
	s.located[folder] = nil
	if p, err := locate(s.settings, folder); err == nil {
		s.located[folder] = &located{place: p, hasGit: git.Find(p.Folder) != ""}
	}
	return s.located[folder]
}

// setRunning follows the start of a turn, or with nil its end.
func (s *Service) setRunning(key string, now *runner) {
	changed := cmp.Or(now, s.running[key])
	if changed == nil {
		return
	}
	delete(s.running, key)
	peers := s.runningIn(changed.Project)
	if now != nil {
		s.running[key] = now
	}
	startsSurvey := !s.surveying && now != nil && len(peers) > 0
	s.surveying = s.surveying || startsSurvey
	s.working.Go(func() {
		s.refresh(peers)
		if now == nil {
			s.summarise(changed.threadID, changed.Folder)
			s.noteRest(changed.place)
		} else {
			s.noteStart(now)
		}
		if startsSurvey {
			s.survey()
		}
	})
}

func (s *Service) runningIn(project string) []*runner {
	peers := slices.DeleteFunc(slices.Collect(maps.Values(s.running)), func(r *runner) bool { return r.Project != project })
	slices.SortFunc(peers, func(x, y *runner) int { return strings.Compare(x.threadID, y.threadID) })
	return peers
}

func (s *Service) refresh(threads []*runner) {
	for _, r := range threads {
		s.Hosts.Refresh(protocol.KindThread, protocol.Key(r.threadID))
	}
}

func (s *Service) warnOfOthers(self *runner, checkout *protocol.Checkout) {
	for _, other := range s.runningIn(self.Project) {
		if other == self {
			continue
		}
		if other.Folder == self.Folder {
			checkout.SharedWith = append(checkout.SharedWith, other.threadID)
			continue
		}
		var both []string
		for path := range self.paths {
			if other.paths[path] {
				both = append(both, path)
			}
		}
		if slices.Sort(both); len(both) > 0 {
			checkout.Overlaps = append(
				checkout.Overlaps,
				protocol.Overlap{ThreadID: other.threadID, Paths: both[:min(len(both), maxOverlapPaths)], Count: len(both)},
			)
		}
	}
}

// noteStart also hears of the turns that are typed at the machine.
func (s *Service) noteStart(r *runner) {
	s.noteTrust(s.life, r.threadID, r.place)
	if notes, _ := s.notes.Get(r.threadID); notes.Branch != "" {
		return
	}
	if repo := s.repositoryIfAny(s.life, r.Folder); repo != nil {
		s.note(r.threadID, func(notes *threadNotes) { notes.Branch = repo.Branch })
	}
}

// noteShortTurn follows a prompt's end, since its turn can be over before any record has shown it as running.
func (s *Service) noteShortTurn(threadID, turnID, folder string) {
	if seen, _ := s.seenRunning.LoadAndDelete(threadID); seen == turnID {
		return
	}
	s.working.Go(func() {
		if p, err := s.placeAt(folder); err == nil {
			s.summarise(threadID, p.Folder)
			s.noteRest(p)
		}
	})
}

// listing is review.Branch, or review.Uncounted.
type listing func(ctx context.Context, repo *git.Repo, scope string) (protocol.ChangeList, error)

// branchChanges is empty where Git cannot say.
func (s *Service) branchChanges(folder string, compare listing) (list protocol.ChangeList, known bool) {
	ctx, cancel := context.WithTimeout(s.life, longestSurvey)
	defer cancel()
	repo, err := s.repository(ctx, folder)
	if err == nil {
		list, err = compare(ctx, repo, protocol.ScopeBranch)
	}
	return list, err == nil
}

// summarise shows on a thread's record how its branch stands, after a turn or a change of ours.
func (s *Service) summarise(threadID, folder string) {
	if list, known := s.branchChanges(folder, review.Branch); known {
		s.note(threadID, func(notes *threadNotes) {
			notes.Branch = list.Branch
			notes.Changed = &list.Totals
		})
	}
}

// survey compares the changes of threads that run in different worktrees of one project, while there are any.
func (s *Service) survey() {
	for rivals := s.rivals(); len(rivals) > 0 && s.life.Err() == nil; rivals = s.rivals() {
		byFolder := map[string]map[string]bool{}
		for _, r := range rivals {
			if byFolder[r.Folder] == nil {
				byFolder[r.Folder] = map[string]bool{}
				list, _ := s.branchChanges(r.Folder, review.Uncounted)
				for _, file := range list.Files {
					byFolder[r.Folder][file.Path] = true
				}
			}
			s.mu.Lock()
			r.paths = byFolder[r.Folder]
			s.mu.Unlock()
		}
		s.refresh(rivals)
		select {
		case <-s.Clock.After(surveyEvery):
		case <-s.life.Done():
		}
	}
}

// rivals also ends the survey when there are none.
func (s *Service) rivals() (rivals []*runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.running {
		if slices.ContainsFunc(s.runningIn(r.Project), func(other *runner) bool { return other.Folder != r.Folder }) {
			rivals = append(rivals, r)
		}
	}
	s.surveying = len(rivals) > 0
	return rivals
}
