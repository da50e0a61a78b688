package settings

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"

	"agentcontroller/shared/model/factory"
)

// Fleet is the settings of the factory and of firmware.
type Fleet struct {
	FactoryToken      string     `env:"FACTORY_TOKEN" doc:"The bearer token of the factory routes. Without it, only agentctl on the gateway's own machine can call them."`
	FactoryWriteLimit uint       `env:"FACTORY_WRITE_RATE_LIMIT" envDefault:"30" doc:"Factory calls per address and window."`
	DefaultModel      string     `env:"DEFAULT_HARDWARE_MODEL" envDefault:"e213-esp32-s3r8" doc:"The board that is meant when a batch, a release or a device names none."`
	FirmwareKey       SigningKey `env:"OTA_ED25519_KEY" doc:"Your own key for signing firmware, as 64 hex digits, so that several gateways can update one fleet. By default the gateway derives one."`

	RootCA        factory.Certificates `env:"GATEWAY_TLS_ROOT_CA_PEM" aws:"GatewayRootCaPem" doc:"The root certificate by which new units know the gateway, as PEM. Needed when it is a private one."`
	NextRootCA    factory.Certificates `env:"GATEWAY_TLS_NEXT_ROOT_CA_PEM" aws:"GatewayNextRootCaPem" doc:"The root that will follow it."`
	Discovery     Switch               `env:"DISCOVERY_ENABLED" aws:"unused" envDefault:"1" doc:"Answers boards that look for a gateway, when it listens on a local network."`
	DiscoveryPort uint16               `env:"DISCOVERY_PORT" aws:"unused" envDefault:"3997" doc:"The UDP port of that."`
}

// SigningKey is the seed of an Ed25519 key.
type SigningKey []byte

// UnmarshalText reads hex.
func (k *SigningKey) UnmarshalText(text []byte) error {
	seed, err := hex.DecodeString(string(text))
	if err != nil || len(seed) != ed25519.SeedSize {
		return errors.New("it must be 64 hex digits, such as openssl rand -hex 32 prints")
	}
	*k = seed
	return nil
}
