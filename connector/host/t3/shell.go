package t3

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"agentcontroller/connector/host/t3/dialect"
	"agentcontroller/connector/host/t3/rpc"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

// repliesRead is how many of the most recent idle threads are read, at the start, for their latest reply.
const repliesRead = 50

func (s *Session) subscribeShell() {
	s.socket.Start("orchestration.subscribeShell", fields{}, rpc.Listener{
		Item: s.applyShell,
		Exit: func(e rpc.Exit) { s.socket.Fail(fmt.Errorf("T3 Code ended its list of threads: %w", e.Err())) },
	})
}

func (s *Session) applyShell(raw json.RawMessage) error {
	var item dialect.ShellItem
	if err := dialect.Decode(raw, &item); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if item.Kind == "snapshot" {
		if item.Roots != nil && s.listed {
			return nil
		}
		return s.replaceShell(item.Snapshot)
	}
	if item.Sequence <= s.sequence {
		return nil
	}
	switch item.Kind {
	case "project.updated", "project-upserted":
		s.setProject(*cmp.Or(item.Project, &protocol.Project{}))
	case "project.removed", "project-removed":
		s.removeProject(item.ProjectID)
	case "thread.removed", "thread-removed":
		if item.Location != "archive" {
			s.removeThread(item.ThreadID)
		}
	case "thread.updated", "thread-upserted":
		r, err := s.dialect.Row(item.Thread)
		r.Hidden = r.Hidden || item.Location == "archive"
		s.setThread(r, item.Sequence, true)
		return err
	}
	return nil
}

func (s *Session) replaceShell(snapshot dialect.Shell) error {
	if snapshot.SchemaVersion != 0 && s.Protocol == 1 {
		return dialect.ErrSpeaksProtocol2
	}
	if snapshot.Sequence < s.sequence {
		return nil
	}
	rows := make([]dialect.Row, len(snapshot.Threads))
	for i, raw := range snapshot.Threads {
		var err error
		if rows[i], err = s.dialect.Row(raw); err != nil {
			return err
		}
	}
	slices.SortFunc(rows, func(x, y dialect.Row) int { return cmp.Compare(y.UpdatedAt, x.UpdatedAt) })
	goneProjects := maps.Clone(s.projects)
	goneThreads := maps.Clone(s.threads)
	for _, project := range snapshot.Projects {
		delete(goneProjects, project.ID)
		s.setProject(project)
	}
	for i, r := range rows {
		delete(goneThreads, r.ID)
		s.setThread(r, snapshot.Sequence, i < repliesRead)
	}
	for id := range goneProjects {
		s.removeProject(id)
	}
	for id := range goneThreads {
		s.removeThread(id)
	}
	s.sequence = snapshot.Sequence
	s.listed = true
	s.checkSynced()
	return nil
}

func (s *Session) checkSynced() {
	select {
	case <-s.synced:
		return
	default:
	}
	for _, t := range s.threads {
		if t.stream != nil && t.stream.detail == nil {
			return
		}
	}
	if s.listed {
		close(s.synced)
	}
}

func (s *Session) setProject(project protocol.Project) {
	project.Title = host.Start(project.Title, host.MaxNameBytes)
	project.ThreadCount = s.threadCounts[project.ID]
	s.projects[project.ID] = project
	s.publish(host.ProjectRecord(project))
}

func (s *Session) countThread(projectID string, more int) {
	s.threadCounts[projectID] += more
	if project, listed := s.projects[projectID]; listed {
		s.setProject(project)
	}
}

func (s *Session) removeProject(id string) {
	delete(s.projects, id)
	s.publish(protocol.Record{Kind: protocol.KindProject, Key: protocol.Key(id)})
}
