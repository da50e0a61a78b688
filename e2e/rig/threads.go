package rig

const SimProject = "project-simulated"

func (l *Laptop) Launch(by Caller, body Object) Reply {
	body["projectId"] = SimProject
	return by.Post("/v1/t3/environments/"+l.ID+"/threads", body)
}

func (l *Laptop) Titles() []string {
	return l.Owner.Get("/v1/t3/environments/" + l.ID + "/snapshot").Is(200).Texts("snapshot.threads.#.title")
}
