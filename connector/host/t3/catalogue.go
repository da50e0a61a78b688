package t3

import (
	"context"
	"time"

	"agentcontroller/connector/host"
	"agentcontroller/shared/protocol"
)

const catalogueEvery = 5 * time.Minute

// RefreshCatalogue asks T3 which agents and models it can run now, and mirrors the answer.
func (s *Session) RefreshCatalogue(ctx context.Context) error {
	config, err := s.socket.call(ctx, "server.getConfig", fields{})
	if err != nil {
		return err
	}
	var catalogue protocol.Catalogue
	if err := decode(config, &catalogue); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalogue = []protocol.Record{host.CatalogueRecord(catalogue.Providers)}
	s.publish(s.catalogue...)
	return nil
}

func (s *Session) refreshCatalogue() {
	for await(s.socket.life, s, s.socket.clock.After(catalogueEvery)) == nil {
		_ = s.RefreshCatalogue(s.socket.life) // the last one stands
	}
}
