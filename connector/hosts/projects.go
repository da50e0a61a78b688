package hosts

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"agentcontroller/connector/host"
	"agentcontroller/connector/jsonfile"
	"agentcontroller/shared/protocol"
)

// projects makes one project of a folder that is both shared and T3's. Devices and
// schedules store its id, so it keeps the one that it was first shown by.
type projects struct {
	path string
	// ids is what the file holds: the id that each shared folder is shown by.
	ids map[string]string
	// aliases leads from a host's own id for a shared folder to that.
	aliases map[alias]string
	// shown is by record key.
	shown map[string]protocol.Record
}

type alias struct{ host, projectID string }

func (p *projects) load(path string) error {
	p.path = path
	p.ids = map[string]string{}
	return jsonfile.Read(path, &p.ids)
}

// ProjectOn returns a host's own id for a project. With none, it returns the id as it is, for the host to refuse.
func (s *Set) ProjectOn(h host.Host, projectID string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for own, shown := range s.projects.aliases {
		if shown == projectID && own.host == h.Name() {
			return own.projectID, nil
		}
	}
	if s.member(h.Name()).records == nil && slices.Contains(slices.Collect(maps.Values(s.projects.ids)), projectID) {
		return "", errors.New("its host has not listed its projects")
	}
	return projectID, nil
}

// shown returns a record as the gateway gets it.
func (s *Set) shown(m *member, record protocol.Record) protocol.Record {
	switch {
	case record.Kind == protocol.KindProject || record.Kind == protocol.KindCatalogue:
		return record
	case record.Blocker != nil:
		record.Blocker = s.placeBlocker(m, *record.Blocker)
		fallthrough
	case record.Thread == nil:
		return s.Annotator.Annotate(record, "")
	}
	thread := *record.Thread
	record.Thread = &thread
	root := m.rootOf(thread.ProjectID)
	m.working[record.Key].show(&thread, root)
	if id, merged := s.projects.aliases[alias{m.Name(), thread.ProjectID}]; merged {
		thread.ProjectID = id
	}
	return s.Annotator.Annotate(record, root)
}

// placeBlocker says where a request is made, since it may reach the gateway before its thread does.
func (s *Set) placeBlocker(m *member, blocker protocol.Blocker) *protocol.Blocker {
	thread := m.records[protocol.KindThread][protocol.Key(blocker.ThreadID)].Thread
	if thread != nil && (blocker.RequestKind == protocol.RequestCommand || blocker.RequestKind == protocol.RequestFileChange) {
		blocker.Root = thread.Folder(m.rootOf(thread.ProjectID))
		blocker.ProjectID = cmp.Or(s.projects.aliases[alias{m.Name(), thread.ProjectID}], thread.ProjectID)
	}
	return &blocker
}

// publishProjects follows the change of one project.
func (s *Set) publishProjects() {
	before := s.projects
	s.mergeProjects()
	if !maps.Equal(before.aliases, s.projects.aliases) {
		s.publishAll() // threads have moved too
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.projects.shown)) {
		s.Replica.Set(s.projects.shown[key])
	}
	for _, key := range slices.Sorted(maps.Keys(before.shown)) {
		if _, stays := s.projects.shown[key]; !stays {
			s.Replica.Set(protocol.Record{Kind: protocol.KindProject, Key: key})
		}
	}
}

func (s *Set) mergeProjects() {
	t3 := s.member(protocol.HostT3)
	shown := maps.Clone(t3.records[protocol.KindProject])
	if shown == nil {
		shown = map[string]protocol.Record{}
	}
	s.projects.shown = shown
	s.projects.aliases = map[alias]string{}
	if !s.sharing() {
		return
	}
	twins := byFolder(shown)
	for _, record := range s.member(protocol.HostLocal).records[protocol.KindProject] {
		project := *record.Project
		twin, alsoT3 := twins[project.WorkspaceRoot]
		id := s.projects.ids[project.WorkspaceRoot]
		if id == "" {
			if t3.health == nil && t3.records == nil {
				continue // T3 may be about to say that it has this folder
			}
			id = project.ID
			if alsoT3 {
				id = twin.ID
			}
			s.rememberProject(project.WorkspaceRoot, id)
		}
		s.projects.aliases[alias{protocol.HostLocal, project.ID}] = id
		if alsoT3 {
			s.projects.aliases[alias{protocol.HostT3, twin.ID}] = id
			delete(shown, protocol.Key(twin.ID))
			twin.ThreadCount += project.ThreadCount
			twin.Hosts = []string{protocol.HostLocal, protocol.HostT3}
			project = twin
		}
		project.ID = id
		shown[protocol.Key(id)] = host.ProjectRecord(project)
	}
}

func (s *Set) rememberProject(folder, id string) {
	s.projects.ids[folder] = id
	if err := jsonfile.Write(s.projects.path, s.projects.ids); err != nil {
		s.Log.Warn("Cannot store a project's id.", "error", err)
	}
}

// byFolder goes by where each project really lies, as shared folders do.
func byFolder(records map[string]protocol.Record) map[string]protocol.Project {
	found := map[string]protocol.Project{}
	for _, key := range slices.Sorted(maps.Keys(records)) {
		project := *records[key].Project
		if folder, err := filepath.EvalSymlinks(project.WorkspaceRoot); err == nil {
			found[folder] = project
		}
	}
	return found
}
