package agent

import (
	"context"

	"github.com/weir/weir/pkg/udr"
)

// System is the installation that a workflow runs in, as the run's context sees it. Its
// methods may be called at any time, from any goroutine.
type System interface {
	Name() string
	Property(name string) (value string, found bool)
	// Context returns the name of the run's context.
	Context() string
	// Connection returns the profile that the context binds a name to, or else the one
	// of that name.
	Connection(name string) (Connection, error)
	// Connections returns all profiles.
	Connections() []Connection
	// PrivateFolder returns a folder that only weir touches, and that lasts as long as the
	// ledger. It returns "" in a cluster, and before a run has begun.
	PrivateFolder() string
	// Types returns the program's record types, the workflow's own, and those of the agents upstream.
	Types() *udr.Registry
	// Dispatch sends an event at once, whatever becomes of any batch. Before a run has
	// begun, as in Configure, the event is dropped.
	Dispatch(ctx context.Context, event Event) error
}

// Event is something that operators can list, follow and be notified of.
type Event struct {
	// Type is "message" unless set. These are weir's own, and are refused: "run", "batch",
	// "failure", "debug", "alert" and "change".
	Type    string
	Text    string
	Warning bool
}

// Connection says how to reach a server.
type Connection struct {
	// Name is that of the profile.
	Name string
	// URL holds no password, but may hold a token in its path. Keep it out of messages.
	URL  string
	User string
	// HostKey is the public key that an SSH server must have, as in known_hosts.
	HostKey string
	// CA is a PEM file of the authorities to trust, in place of the system's.
	CA Path
	// Secret reads the password or key anew. It returns "" if there is none.
	Secret func() (string, error)
}
