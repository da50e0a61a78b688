package firmware_test

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/wire"
)

func TestTheHMACIsThatOfTheReferenceGateway(t *testing.T) {
	release := firmware.Release{SHA256: strings.Repeat("0", 64), Summary: firmware.Summary{
		Channel: "stable", CreatedAt: wire.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)), HardwareModel: "m1", SizeBytes: 10, Version: "1.2.0",
	}}
	manifest := release.Manifest("https://g.example/f?a=1&b=2", "k", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	assert.Equal(t, "9d28e431b04bd860aad2f26c98fb4f8f4f6b1679f740649d89e526ba8938154b", manifest.Signature)
}

func TestRanksSortAsSemverDoes(t *testing.T) {
	versions := rapid.StringMatching(`v?(0|9|10)(\.(0|9|10)){0,2}(-(2|10|a|a-|a0|B|1a)(\.(2|10|a|a-)){0,2})?(\+b1)?`)
	for seed := range 5000 {
		a, b := versions.Example(seed), versions.Example(seed+1)
		assert.Equal(t, semver.MustParse(a).Compare(semver.MustParse(b)), strings.Compare(firmware.Rank(a), firmware.Rank(b)), "%s and %s", a, b)
	}
}

func TestOtherVersionsFollowTheirLeadingNumbers(t *testing.T) {
	rising := []string{"0.0.0", "nightly", "0.0.1", "1.2.3-rc1", "V1.2.3", "1.2.3.4", "1.2.4"}
	for i, version := range rising[1:] {
		assert.True(t, firmware.Newer(version, rising[i]), "%s after %s", version, rising[i])
	}
}
