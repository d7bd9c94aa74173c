package agent

// Locator is a collector or a forwarder that says where it reads or delivers. weir refuses a
// second workflow between the same two locations, which would deliver everything again. Other
// agents are told apart by their settings.
type Locator interface {
	// Locate does no I/O. It returns the zero Location if a second delivery does no harm.
	Locate(System) Location
}

// Location is where an agent reads or delivers. It is stored and shown, so it holds no secret.
type Location struct {
	// Place is the absolute path of a folder, or else a URL.
	Place string `json:"place"`
	// Pattern is that of the names there, if any.
	Pattern string `json:"pattern,omitempty"`
	// Removes means that a collector takes its sources away.
	Removes bool `json:"removes,omitempty"`
}
