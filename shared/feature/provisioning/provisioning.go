package provisioning

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/model/device"
	"agentcontroller/shared/model/factory"
	"agentcontroller/shared/model/policy"
	"agentcontroller/shared/platform/table"
	"agentcontroller/shared/wire"
)

const maxBatch = 100

// UnitOrder is what the units of one order have in common.
type UnitOrder struct {
	Profile        wire.String `json:"profile,omitempty" doc:"agent-controller (the default), read-only or power-controller"`
	HardwareModel  wire.String `json:"hardwareModel,omitempty" doc:"DEFAULT_HARDWARE_MODEL by default."`
	GatewayBaseURL wire.String `json:"gatewayBaseUrl,omitempty" doc:"Where the units find the gateway. Its shared address by default."`
	RootCaPem      wire.String `json:"rootCaPem,omitempty" doc:"Replaces GATEWAY_TLS_ROOT_CA_PEM."`
	RefuseLoopback bool        `json:"refuseLoopback,omitempty" doc:"Make nothing if the gateway's address is one that no board can reach."`
}

// FactoryUnit is all that is needed to flash and box a unit. The gateway keeps only hashes of its secret and code.
type FactoryUnit struct {
	Device    device.View `json:"device"`
	Secret    string      `json:"secret"`
	ClaimCode string      `json:"claimCode"`
	factory.Label
	GatewayBaseURL      string      `json:"gatewayBaseUrl"`
	NvsSeedFilename     string      `json:"nvsSeedFilename"`
	NvsSeed             string      `json:"nvsSeed" doc:"CSV for ESP-IDF's NVS partition generator."`
	FlashConfigFilename string      `json:"flashConfigFilename"`
	FlashConfig         string      `json:"flashConfig" doc:"A C header for bench builds."`
	Board               board.Board `json:"board"`
}

// UnitRequest orders one unit.
type UnitRequest struct {
	Label wire.String `json:"label"`
	UnitOrder
}

// BatchRequest orders numbered units.
type BatchRequest struct {
	Count       *int        `json:"count,omitempty" minimum:"1" maximum:"100"`
	LabelPrefix wire.String `json:"labelPrefix,omitempty"`
	UnitOrder
	factory.Build
}

// MakeUnit provisions one unit for nobody yet. The order's GatewayBaseURL must be set.
func (f *Feature) MakeUnit(ctx context.Context, request UnitRequest) (FactoryUnit, error) {
	label, err := request.Label.Required("label", wire.MaxLabel)
	if err != nil {
		return FactoryUnit{}, err
	}
	units, err := f.manufacture(ctx, []string{label}, request.UnitOrder, factory.Build{})
	if err != nil {
		return FactoryUnit{}, err
	}
	return units[0], nil
}

// MakeBatch is MakeUnit for many.
func (f *Feature) MakeBatch(ctx context.Context, request BatchRequest) ([]FactoryUnit, error) {
	count := *cmp.Or(request.Count, new(1))
	prefix := request.LabelPrefix.Or(device.DefaultLabel)
	if count < 1 || count > maxBatch {
		return nil, fault.Field("count", "must be a whole number from 1 to %d", maxBatch).With("limit", maxBatch)
	}
	if err := wire.Limit("labelPrefix", prefix, wire.MaxLabel-len(" 001")); err != nil {
		return nil, err
	}
	if err := request.Check(); err != nil {
		return nil, err
	}
	labels := slices.Repeat([]string{prefix}, count)
	for i := 0; i < count && count > 1; i++ {
		labels[i] += fmt.Sprintf(" %03d", i+1)
	}
	return f.manufacture(ctx, labels, request.UnitOrder, request.Build)
}

// manufacture stores nothing until every file is made. What a crash or a lost
// reply leaves behind is inert, since nobody knows its secret or its code.
func (f *Feature) manufacture(ctx context.Context, labels []string, order UnitOrder, build factory.Build) (made []FactoryUnit, err error) {
	profile, builtIn := policy.BuiltIn(strings.ToLower(order.Profile.Or(policy.DefaultProfile)))
	if !builtIn {
		return nil, fault.Field("profile", "must be agent-controller, read-only or power-controller")
	}
	model, err := factory.Model(order.HardwareModel.Or(f.Settings.DefaultModel))
	if err != nil {
		return nil, err
	}
	gateway, err := f.gatewayOfUnits(ctx, order)
	if err != nil {
		return nil, err
	}
	var records []table.Record
	for _, label := range labels {
		now := f.Now()
		unit := factory.Unit{Gateway: gateway}
		unit.Device, unit.Secret = device.Manufacture(label, profile.ID, model, now)
		var code device.ClaimCode
		code, unit.ClaimCode = unit.Device.NewClaimCode(now)
		packed, err := packUnit(unit, build, now)
		if err != nil {
			return nil, err
		}
		made = append(made, packed)
		records = append(records, unit.Device, code)
	}
	for part := range slices.Chunk(records, table.MaxCommitWrites/2) { // reactions may add to a commit
		if err := f.Insert(ctx, part...); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func (f *Feature) gatewayOfUnits(ctx context.Context, order UnitOrder) (gateway factory.Gateway, err error) {
	gateway.RootCA = f.Settings.RootCA
	gateway.NextRootCA = f.Settings.NextRootCA
	if gateway.URL, err = factory.GatewayURL(string(order.GatewayBaseURL), order.RefuseLoopback); err != nil {
		return gateway, err
	}
	if order.RootCaPem != "" {
		if err := gateway.RootCA.UnmarshalText([]byte(order.RootCaPem)); err != nil {
			return gateway, fault.Field("rootCaPem", "is not usable: %v", err)
		}
	}
	key, err := f.updates.FirmwareKey(ctx)
	if err == nil {
		gateway.FirmwareKey = hex.EncodeToString(key.Public().(ed25519.PublicKey))
	}
	return gateway, err
}

func packUnit(unit factory.Unit, build factory.Build, now wire.Time) (FactoryUnit, error) {
	d := unit.Device
	label, err := factory.NewLabel(d, unit.ClaimCode, unit.Gateway.URL)
	if err != nil {
		return FactoryUnit{}, err
	}
	seed, err := unit.Seed()
	return FactoryUnit{
		Device: d.View(now), Secret: unit.Secret, ClaimCode: unit.ClaimCode, Label: label, GatewayBaseURL: unit.Gateway.URL,
		NvsSeedFilename: d.ID + ".nvs.csv", NvsSeed: seed, FlashConfigFilename: d.ID + ".controller_config.h", FlashConfig: unit.Header(build),
		Board: board.Describe(d.Model()),
	}, err
}
