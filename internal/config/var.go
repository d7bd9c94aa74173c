package config

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is
	// the workflow's.
	Base string `json:"base,omitempty"`
	// Inherited means that it comes from an earlier run, so the workflow may have dropped it.
	Inherited bool `json:"-"`
}
