package core

// Dependant is something that refers to an environment.
type Dependant struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}
