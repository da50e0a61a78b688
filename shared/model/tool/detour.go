package tool

import "slices"

// Detours lists the apps that a query names and that only an aggregator reaches.
func Detours(query Query, direct []Service) (detours []Service) {
	for _, aggregator := range Services() {
		for _, app := range aggregator.Apps {
			name := ViaPrefix + Slug(app)
			known := func(s Service) bool { return s.Service == name || Slug(s.Name) == Slug(app) }
			if query.Names(app) >= Misspelt && !slices.ContainsFunc(direct, known) && !slices.ContainsFunc(detours, known) {
				detour, _ := Detour(name)
				detours = append(detours, detour)
			}
		}
	}
	return detours
}

// Detour finds an app by its name as a service.
func Detour(name string) (detour Service, found bool) {
	for _, aggregator := range Services() {
		for _, app := range aggregator.Apps {
			if ViaPrefix+Slug(app) == name {
				detour = Service{Service: name, Name: app, Kind: Aggregator, Via: append(detour.Via, aggregator.Service)}
			}
		}
	}
	return detour, len(detour.Via) > 0
}
