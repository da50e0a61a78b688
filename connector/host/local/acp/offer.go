package acp

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"agentcontroller/shared/protocol"
)

const (
	planMode = "plan"
	// usualMode is the one that asks, in every agent that has it.
	usualMode = "default"
	// onlyModel stands for the model of an agent that lists none.
	onlyModel = "default"
)

// permissiveModes are those in which agents act without asking. ACP itself gives modes no meaning.
var permissiveModes = []string{"yolo", "autoEdit", "acceptEdits", "bypassPermissions", "dontAsk", "auto", "full-access"}

// offer is the modes and models of one session.
type offer struct {
	modes, models choice
	// askingMode is where the agent is kept, outside plan mode. It is empty if it has no such mode.
	askingMode string
}

// choice is a setting with its values.
type choice struct {
	// optionID is empty for a setting that has a method of its own, and is not a config option.
	optionID string
	current  string
	values   []value
}

type value struct{ id, name string }

func (c choice) has(id string) bool {
	return slices.ContainsFunc(c.values, func(v value) bool { return v.id == id })
}

// open reads the reply that opened a session.
func (o *offer) open(reply gjson.Result) {
	o.modes = choice{current: reply.Get("modes.currentModeId").Str, values: valuesOf(reply.Get("modes.availableModes"), "id")}
	o.models = choice{current: reply.Get("models.currentModelId").Str, values: valuesOf(reply.Get("models.availableModels"), "modelId")}
	o.readOptions(reply.Get("configOptions"))

	candidates := append([]value{{id: usualMode}, {id: o.modes.current}}, o.modes.values...)
	for _, mode := range candidates {
		if o.modes.has(mode.id) && mode.id != planMode && !slices.Contains(permissiveModes, mode.id) {
			o.askingMode = mode.id
			return
		}
	}
}

func (o *offer) readOptions(options gjson.Result) {
	for _, option := range options.Array() {
		read := choice{optionID: option.Get("id").Str, current: option.Get("currentValue").Str, values: valuesOf(option.Get("options"), "value")}
		switch cmp.Or(option.Get("category").Str, read.optionID) {
		case "mode":
			o.modes = read
		case "model":
			o.models = read
		}
	}
}

func valuesOf(list gjson.Result, idField string) (values []value) {
	for _, listed := range list.Array() {
		if group := listed.Get("options"); group.IsArray() {
			values = append(values, valuesOf(group, idField)...)
		} else {
			values = append(values, value{id: listed.Get(idField).Str, name: listed.Get("name").Str})
		}
	}
	return values
}

func (o offer) permissive() bool { return slices.Contains(permissiveModes, o.modes.current) }

func (o offer) neverAsks() bool { return o.permissive() && o.askingMode == "" }

// listModels includes the user's own setting, also where the agent leaves it out.
func (o offer) listModels() (models []protocol.Model) {
	values := o.models.values
	current := o.models.current
	switch {
	case len(values) == 0:
		current = onlyModel
		values = []value{{id: onlyModel, name: "Default"}}
	case current == "":
		current = values[0].id
	case !o.models.has(current):
		values = append([]value{{id: current}}, values...)
	}
	for _, model := range values {
		models = append(models, protocol.Model{Slug: model.id, Name: cmp.Or(model.name, model.id), IsDefault: model.id == current})
	}
	return models
}
