package rig

func (l *Laptop) AwaitPrompts() []string {
	l.T.Helper()
	Until(l.T, "the agent has been told", func() bool { return len(l.Prompts()) > 0 })
	return l.Prompts()
}

func (l *Laptop) CommandCount() int {
	return len(l.Owner.Get("/v1/commands").Is(200).Texts("commands"))
}

// AskingAgent is an agent, and its owner.
func AskingAgent(w *World) (Caller, Agent) {
	h := w.AddHousehold("household")
	h.ShowThread()
	return h.Owner, h.Connector.AgentOf(h.IDs["{threadId}"])
}

func (a Agent) FindService(query string) Reply {
	return a.Post("/v1/agent/connections/search", Object{"query": query}).Is(200)
}

func (a Agent) StateOf(service string) string {
	return a.FindService(service).Text(`results.#(service=="` + service + `").state`)
}

func (a Agent) Ask(service string, tools ...string) Reply {
	return a.Post("/v1/agent/connections/request", Object{"service": service, "tools": append([]string{}, tools...)})
}

// Card asks for a service, and returns the path of its card.
func (a Agent) Card(service string, tools ...string) string {
	a.T.Helper()
	return "/v1/connection-intents/" + a.Ask(service, tools...).Is(200).Text("interactionId")
}
