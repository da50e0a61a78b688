package fleet

import (
	"cmp"
	"context"
	"net/http"

	"agentcontroller/shared/feature/provisioning"
	api "agentcontroller/shared/httpapi"
	"agentcontroller/shared/model/board"
	"agentcontroller/shared/ratelimit"
	"agentcontroller/shared/wire"
)

func factoryRoutes() []api.Route {
	created := []int{http.StatusCreated}
	return append([]api.Route{
		{Pattern: "GET /v1/hardware/boards", Summary: "List the known boards", Caller: api.Public, Handler: api.Handle(listBoards)},
		{
			Pattern: "POST /v1/factory/devices", Summary: "Make an unclaimed unit, with its label and NVS seed",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Statuses: created, Handler: api.Handle(makeUnit),
		},
		{
			Pattern: "POST /v1/factory/batches", Summary: "Make up to 100 numbered units",
			Caller: api.Factory, Rate: ratelimit.FactoryWrite, Statuses: created, Handler: api.Handle(makeBatch),
		},
	}, append(ownershipRoutes(), gatewayRoutes()...)...)
}

type boardList struct {
	Boards       []board.Board `json:"boards"`
	DefaultBoard string        `json:"defaultBoard"`
}

func listBoards(context.Context, *api.Call, api.NoBody) (boardList, error) {
	return boardList{board.Known(), board.Default}, nil
}

func addressOfUnits(call *api.Call, order provisioning.UnitOrder) wire.String {
	return wire.String(order.GatewayBaseURL.Or(cmp.Or(call.App.Settings.BoardURL(), call.BaseURL())))
}

func makeUnit(ctx context.Context, call *api.Call, in provisioning.UnitRequest) (provisioning.FactoryUnit, error) {
	in.GatewayBaseURL = addressOfUnits(call, in.UnitOrder)
	return call.App.Provisioning.MakeUnit(ctx, in)
}

type factoryBatch struct {
	Count               int    `json:"count"`
	Profile             string `json:"profile"`
	GatewayBaseURL      string `json:"gatewayBaseUrl"`
	HardwareModel       string `json:"hardwareModel"`
	FirmwareVersion     string `json:"firmwareVersion"`
	EnableOtaApply      bool   `json:"enableOtaApply"`
	RequireOtaSignature bool   `json:"requireOtaSignature"`
}

type factoryBatchReply struct {
	Batch   factoryBatch               `json:"batch"`
	Devices []provisioning.FactoryUnit `json:"devices"`
}

func makeBatch(ctx context.Context, call *api.Call, in provisioning.BatchRequest) (factoryBatchReply, error) {
	in.GatewayBaseURL = addressOfUnits(call, in.UnitOrder)
	units, err := call.App.Provisioning.MakeBatch(ctx, in)
	if err != nil {
		return factoryBatchReply{}, err
	}
	return factoryBatchReply{Devices: units, Batch: factoryBatch{
		Count: len(units), Profile: units[0].Device.Profile, GatewayBaseURL: units[0].GatewayBaseURL, HardwareModel: units[0].Board.ID,
		FirmwareVersion: in.Version(), EnableOtaApply: in.EnableOtaApply, RequireOtaSignature: in.RequireOtaSignature,
	}}, nil
}
