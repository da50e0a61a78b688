package sim

// RefuseReads makes each new read of a thread fail, as one does whose stored events T3 cannot decode.
func (s *Server) RefuseReads(threadID string, refuse bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreadable[threadID] = refuse
}

// RefuseCommands has every command of one type rejected.
func (s *Server) RefuseCommands(commandType string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusedType = commandType
}

// LoseReceipt has the next command carried out, and its socket closed before the reply.
func (s *Server) LoseReceipt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.losesReceipt = true
}
