package t3

import (
	"context"
	"time"

	"agentcontroller/shared/protocol"
)

const (
	catalogueEvery    = 5 * time.Minute
	maxListed         = 50
	maxCatalogueBytes = 128 << 10
)

// Catalogue asks T3 which agents and models it can run now, and mirrors the answer.
func (s *Session) Catalogue(ctx context.Context) (protocol.Catalogue, error) {
	var catalogue protocol.Catalogue
	config, err := s.socket.call(ctx, "server.getConfig", fields{})
	if err == nil {
		err = decode(config, &catalogue)
	}
	if err != nil {
		return catalogue, err
	}
	catalogue.Providers = append([]protocol.Provider{}, catalogue.Providers[:min(len(catalogue.Providers), maxListed)]...)
	tooLarge := protocol.Size(catalogue) > maxCatalogueBytes
	for i := range catalogue.Providers {
		p := &catalogue.Providers[i]
		p.Message, p.Models = start(p.Message, maxNameBytes), append([]protocol.Model{}, p.Models...)
		for j := 0; tooLarge && j < len(p.Models); j++ {
			p.Models[j].Capabilities = nil
		}
	}
	for keep := maxListed; keep > 0 && protocol.Size(catalogue) > maxCatalogueBytes; keep /= 2 {
		for i, p := range catalogue.Providers {
			catalogue.Providers[i].Models = p.Models[:min(len(p.Models), keep)]
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalogue = []protocol.Record{{Kind: protocol.KindCatalogue, Key: protocol.Key(), Catalogue: &catalogue}}
	s.publish(s.catalogue...)
	return catalogue, nil
}

func (s *Session) refreshCatalogue() {
	for await(s.socket.life, s, s.socket.clock.After(catalogueEvery)) == nil {
		_, _ = s.Catalogue(s.socket.life) // the last one stands
	}
}
