package catalogue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentcontroller/shared/fault"
	"agentcontroller/shared/protocol"
	"agentcontroller/shared/wire"
)

// Recovery tells a caller that the model it asked for was replaced by one that works.
type Recovery struct {
	Requested       protocol.ModelSelection `json:"requested"`
	Selected        protocol.ModelSelection `json:"selected"`
	Reason          string                  `json:"reason"`
	CatalogueSource string                  `json:"catalogueSource"`
}

// Invalid says why a selection cannot run, and what could stand in its place.
type Invalid struct {
	Reason string
	Known  []string
}

// Selection reads a model selection. One that lacks its provider or model is nil.
func Selection(raw json.RawMessage) *protocol.ModelSelection {
	var fields struct {
		InstanceID, Model wire.String
		Options           json.RawMessage
	}
	if json.Unmarshal(raw, &fields) != nil {
		return nil
	}
	return Tidy(&protocol.ModelSelection{InstanceID: string(fields.InstanceID), Model: string(fields.Model), Options: fields.Options})
}

// Tidy trims a selection, and drops options that are not a list. An incomplete one is nil.
func Tidy(s *protocol.ModelSelection) *protocol.ModelSelection {
	if s == nil {
		return nil
	}
	out := protocol.ModelSelection{InstanceID: strings.TrimSpace(s.InstanceID), Model: strings.TrimSpace(s.Model)}
	if out.InstanceID == "" || out.Model == "" {
		return nil
	}
	if strings.HasPrefix(string(s.Options), "[") {
		out.Options = s.Options
	}
	return &out
}

// index finds a name, in any letter case if not as written.
func index[T any](items []T, name string, nameOf func(T) string) int {
	if i := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(nameOf(item), name) })
}

func (all Harnesses) find(instanceID string) (Harness, bool) {
	i := index(all, instanceID, func(h Harness) string { return h.InstanceID })
	if i < 0 {
		return Harness{}, false
	}
	return all[i], true
}

// Validate returns the selection as its provider spells it, or why it cannot run.
func (all Harnesses) Validate(s protocol.ModelSelection) (protocol.ModelSelection, *Invalid) {
	h, found := all.find(s.InstanceID)
	switch {
	case !found:
		return s, &Invalid{Reason: fmt.Sprintf("This machine has no agent %q.", s.InstanceID), Known: all.Usable()}
	case !h.Available:
		return s, &Invalid{Reason: fmt.Sprintf("The agent %q cannot run. %s", h.InstanceID, h.UnavailableReason), Known: all.Usable()}
	}
	if i := index(h.Models, s.Model, func(m protocol.Model) string { return m.Slug }); i >= 0 {
		s.InstanceID = h.InstanceID
		s.Model = h.Models[i].Slug
		return s, nil
	}
	invalid := &Invalid{Reason: fmt.Sprintf("The agent %q has no model %q.", h.InstanceID, s.Model)}
	for _, model := range h.Models {
		invalid.Known = append(invalid.Known, model.Slug)
	}
	return s, invalid
}

func (h Harness) defaultModel() *protocol.ModelSelection {
	i := max(0, slices.IndexFunc(h.Models, func(m protocol.Model) bool { return m.IsDefault }))
	return &protocol.ModelSelection{InstanceID: h.InstanceID, Model: h.Models[i].Slug}
}

// Resolve returns the first wish that can run, staying with a wish's provider when only its model
// is gone. With no such wish it is the first usable provider's default, and nil when nothing can run.
func (all Harnesses) Resolve(wishes ...*protocol.ModelSelection) *protocol.ModelSelection {
	for _, wish := range wishes {
		if wish == nil {
			continue
		}
		if spelled, invalid := all.Validate(*wish); invalid == nil {
			return &spelled
		}
		if h, _ := all.find(wish.InstanceID); h.Available {
			return h.defaultModel()
		}
	}
	for _, h := range all {
		if h.Available {
			return h.defaultModel()
		}
	}
	return nil
}

// Grants reports whether a wish can be met as it stands. No wish is met by any usable provider.
func (all Harnesses) Grants(wish *protocol.ModelSelection) bool {
	if wish == nil {
		return len(all.Usable()) > 0
	}
	_, invalid := all.Validate(*wish)
	return invalid == nil
}

// Place is where a new thread is to run.
type Place struct {
	Project protocol.Project
	// Workspace is nil until the machine has described itself.
	Workspace *protocol.Workspace
}

// Choose picks the model for a new thread. With no catalogue to check against, a wish is taken on trust.
func Choose(c *Catalogue, source string, requested *protocol.ModelSelection, place Place) (protocol.ModelSelection, *Recovery, error) {
	var none protocol.ModelSelection
	projectDefault := Selection(place.Project.DefaultModelSelection)
	switch {
	case c == nil && requested != nil:
		return *requested, nil, nil
	case c == nil && projectDefault != nil:
		return *projectDefault, nil, nil
	}
	all := c.Harnesses().In(place.Project)
	if requested == nil {
		// With none awake, the thread waits for its host.
		selected := cmp.Or(all.Awake(place.Workspace).Resolve(projectDefault), all.Resolve(projectDefault))
		if selected == nil {
			return none, nil, fault.New(fault.Conflict, "no_model_selection", "No agent can run in this project. %s", all.obstacles()).
				With("catalogueSource", source)
		}
		return *selected, nil, nil
	}
	spelled, invalid := all.Validate(*requested)
	if invalid == nil {
		return spelled, nil, nil
	}
	selected := all.Resolve(requested, projectDefault)
	if selected == nil || !all.mayStandIn(*selected, *requested) {
		return none, nil, invalid.Refusal(*requested, source)
	}
	return *selected, &Recovery{Requested: *requested, Selected: *selected, Reason: invalid.Reason, CatalogueSource: source}, nil
}

// mayStandIn allows another model of the same agent, and one of T3's providers for another of them.
func (all Harnesses) mayStandIn(selected, requested protocol.ModelSelection) bool {
	asked, _ := all.find(requested.InstanceID)
	given, _ := all.find(selected.InstanceID)
	return asked.InstanceID == given.InstanceID || (!asked.local() && !given.local())
}

// obstacles says why each provider cannot run.
func (all Harnesses) obstacles() string {
	if len(all) == 0 {
		return "Install one on its machine, and sign in to it."
	}
	reasons := make([]string, len(all))
	for i, h := range all {
		reasons[i] = h.Label + ": " + string(h.UnavailableReason)
	}
	return strings.Join(reasons, " ")
}

// Refusal is the error for a wish that is not replaced.
func (i Invalid) Refusal(wish protocol.ModelSelection, source string) error {
	return fault.New(fault.Unprocessable, "invalid_model_selection", "%s", i.Reason).
		With("modelSelection", wish).With("known", i.Known).With("catalogueSource", source)
}
