package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/ident"
	"agentcontroller/shared/model/firmware"
	"agentcontroller/shared/protocol/lazy"
	"agentcontroller/shared/wire"
)

// What a rollout updates, and how it chooses among them.
const (
	Firmware   = "firmware"
	Connector  = "connector"
	Percentage = "percentage"
	Allowlist  = "allowlist"
)

const (
	maxName, maxAllowed, maxCapabilities = 80, 100, 16
	defaultTimeout, maxTimeout           = 1800, 7 * 24 * 3600
)

var capabilityPattern = lazy.Regexp(`^[a-z][a-z0-9_.:-]{0,63}$`)

// Plan is what the owner asked for.
type Plan struct {
	Name                   string      `json:"name"`
	TargetKind             string      `json:"targetKind" enum:"firmware,connector"`
	TargetVersion          string      `json:"targetVersion"`
	RollbackVersion        wire.String `json:"rollbackVersion"`
	ReleaseID              wire.String `json:"releaseId"`
	Channel                string      `json:"channel" enum:"stable,beta"`
	Cohort                 Cohort      `json:"cohort"`
	MinimumProtocolVersion int         `json:"minimumProtocolVersion"`
	RequiredCapabilities   []string    `json:"requiredCapabilities"`
	MaxFailures            *int        `json:"maxFailures"`
	UpdateTimeoutSeconds   int         `json:"updateTimeoutSeconds"`
}

// Cohort chooses among the owner's targets.
type Cohort struct {
	Type       string   `json:"type" enum:"percentage,allowlist"`
	Percentage int      `json:"percentage,omitempty" doc:"1 to 100."`
	TargetIDs  []string `json:"targetIds,omitempty" doc:"1 to 100 devices or connectors."`
}

// Request asks for a rollout.
type Request struct {
	Name                   wire.String   `json:"name"`
	TargetKind             wire.String   `json:"targetKind" doc:"firmware or connector."`
	TargetVersion          wire.String   `json:"targetVersion"`
	RollbackVersion        wire.String   `json:"rollbackVersion,omitempty" doc:"Without it, the rollout cannot be rolled back."`
	ReleaseID              wire.String   `json:"releaseId,omitempty" doc:"Required for firmware."`
	Channel                wire.String   `json:"channel,omitempty" doc:"stable, the default, or beta. It must be the release's."`
	Cohort                 Cohort        `json:"cohort"`
	MinimumProtocolVersion *int          `json:"minimumProtocolVersion,omitempty"`
	RequiredCapabilities   []wire.String `json:"requiredCapabilities,omitempty"`
	MaxFailures            *int          `json:"maxFailures,omitempty" doc:"The rollout pauses when this many devices have failed."`
	UpdateTimeoutSeconds   *int          `json:"updateTimeoutSeconds,omitempty" doc:"A device fails when it reports nothing for this long in the middle of its update. 1800 by default."`
}

// New checks a request, apart from the records that it names, and makes a draft of it.
func New(userID string, in Request, now wire.Time) (Rollout, error) {
	name, err := in.Name.Required("name", maxName)
	if err != nil {
		return Rollout{}, err
	}
	channel, err := firmware.ReadChannel(in.Channel.Or(firmware.Stable))
	if err != nil {
		return Rollout{}, err
	}
	protocol, err := within("minimumProtocolVersion", in.MinimumProtocolVersion, 1, 1, 100)
	if err != nil {
		return Rollout{}, err
	}
	timeout, err := within("updateTimeoutSeconds", in.UpdateTimeoutSeconds, defaultTimeout, 1, maxTimeout)
	if err != nil {
		return Rollout{}, err
	}
	if _, err := within("maxFailures", in.MaxFailures, 0, 0, 1_000_000); err != nil {
		return Rollout{}, err
	}
	capabilities, err := readCapabilities(in.RequiredCapabilities)
	if err != nil {
		return Rollout{}, err
	}
	cohort, err := in.Cohort.read()
	if err != nil {
		return Rollout{}, err
	}
	plan := Plan{
		Name: name, TargetKind: strings.ToLower(string(in.TargetKind)), TargetVersion: string(in.TargetVersion), RollbackVersion: in.RollbackVersion,
		ReleaseID: in.ReleaseID, Channel: channel, Cohort: cohort, MinimumProtocolVersion: protocol, RequiredCapabilities: capabilities,
		MaxFailures: in.MaxFailures, UpdateTimeoutSeconds: timeout,
	}
	if plan.TargetKind == Connector {
		plan.ReleaseID = ""
	}
	r := Rollout{
		Fields: Fields{
			ID:        ident.New("rol"),
			UserID:    userID,
			Plan:      plan,
			State:     Draft,
			Progress:  Progress{Counts: map[Status]int{}},
			CreatedAt: now,
			UpdatedAt: now,
		},
	}
	if err := plan.checkVersions(); err != nil {
		return r, err
	}
	return r, plan.checkKind()
}

func (p Plan) checkKind() error {
	switch {
	case p.TargetKind != Firmware && p.TargetKind != Connector:
		return fault.Field("targetKind", "must be firmware or connector")
	case p.TargetKind == Firmware && p.ReleaseID == "":
		return fault.Field("releaseId", "is required for a rollout of firmware")
	}
	return nil
}

func (p Plan) checkVersions() error {
	switch err := checkVersion("targetVersion", p.TargetVersion); {
	case err != nil || p.RollbackVersion == "":
		return err
	case firmware.Same(p.RollbackVersion, p.TargetVersion):
		return fault.Field("rollbackVersion", "must differ from targetVersion")
	}
	return checkVersion("rollbackVersion", string(p.RollbackVersion))
}

func checkVersion(field, version string) error {
	if _, err := semver.NewVersion(strings.ToLower(version)); err != nil {
		return fault.Field(field, "must be a semantic version, such as 1.4.0")
	}
	return firmware.CheckName(field, version)
}

func within(field string, value *int, fallback, least, most int) (int, error) {
	if value == nil {
		return fallback, nil
	}
	if *value < least || *value > most {
		return 0, fault.Field(field, "must be a whole number from %d to %d", least, most)
	}
	return *value, nil
}

func readCapabilities(given []wire.String) ([]string, error) {
	names := []string{}
	for _, name := range given {
		lower := strings.ToLower(string(name))
		names = append(names, lower)
		if len(names) > maxCapabilities || !capabilityPattern().MatchString(lower) {
			return nil, fault.Field("requiredCapabilities", "must list at most %d names, such as ota_confirm", maxCapabilities)
		}
	}
	return names, nil
}

func (c Cohort) read() (Cohort, error) {
	switch cmp.Or(strings.ToLower(strings.TrimSpace(c.Type)), Percentage) {
	case Percentage:
		_, err := within("cohort.percentage", &c.Percentage, 0, 1, 100)
		return Cohort{Type: Percentage, Percentage: c.Percentage}, err
	case Allowlist:
		if len(c.TargetIDs) < 1 || len(c.TargetIDs) > maxAllowed {
			return c, fault.Field("cohort.targetIds", "must list 1 to %d ids", maxAllowed)
		}
		read := Cohort{Type: Allowlist}
		for _, id := range c.TargetIDs {
			id = strings.TrimSpace(id)
			if !slices.Contains(read.TargetIDs, id) {
				read.TargetIDs = append(read.TargetIDs, id)
			}
		}
		return read, nil
	default:
		return c, fault.Field("cohort.type", "must be percentage or allowlist")
	}
}

// Bucket places a target from 0 to 9,999, differently for each rollout.
func Bucket(rolloutID, targetID string) int {
	sum := sha256.Sum256([]byte(rolloutID + ":" + targetID))
	return int(binary.BigEndian.Uint32(sum[:]) % 10_000)
}

// Selects reports whether a target is in the cohort. A wider percentage has all of a narrower one.
func (r Rollout) Selects(targetID string) bool {
	if r.Cohort.Type == Allowlist {
		return slices.Contains(r.Cohort.TargetIDs, targetID)
	}
	return Bucket(r.ID, targetID) < r.Cohort.Percentage*100
}

// Fits reports whether a target is among those that a percentage is taken of: for firmware, the devices of the release's board.
func (r Rollout) Fits(t Target) bool {
	return !t.Gone && (r.TargetKind == Connector || strings.EqualFold(t.Model, string(r.HardwareModel)))
}

// StageEmpty reports whether no target has joined since the start or the last expansion.
func (r Rollout) StageEmpty() bool { return r.Progress.Total == r.EarlierStages }
