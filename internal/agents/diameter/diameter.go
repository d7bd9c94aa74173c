// Package diameter is the collector that takes Diameter accounting requests (RFC 6733, and Rf of 3GPP
// TS 32.299), as JSON Lines. It answers a request with success only once that has committed.
//
// It does not import go-diameter, which parses all its dictionaries whenever the program starts and would
// so double the time of a short command. The tests use that library as a peer.
package diameter

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// maxPeers bounds the connections, and so the memory of their requests.
const maxPeers = 256

// Settings configures the Diameter collector. Its files are no [agent.Path]s, so that they are
// not deployed with the workflow.
type Settings struct {
	Address string        `yaml:"listen" shorthand:"true" default:"127.0.0.1:3868" doc:"The TCP address to listen on."`
	Type    string        `yaml:"type" doc:"The type of the records that it hands over. Without one, it hands over lines of JSON."`
	Host    string        `yaml:"host" default:"weir.localdomain" doc:"The Origin-Host of its answers."`
	Realm   string        `yaml:"realm" default:"localdomain" doc:"Their Origin-Realm."`
	Peers   []string      `yaml:"peers" doc:"The Origin-Host of each peer that may connect."`
	Cert    string        `yaml:"cert" doc:"The PEM file of the server's certificate, for TLS."`
	Key     string        `yaml:"key" doc:"The PEM file of its key."`
	CA      string        `yaml:"ca" doc:"The PEM file of the authorities by which a peer must prove its Origin-Host."`
	AVPs    []Definition  `yaml:"avps" doc:"The AVPs to add to the dictionary, or to change there."`
	Window  time.Duration `yaml:"window" default:"7d" doc:"How long a request is remembered, so that its repeat is dropped."`
}

// RecordType implements [resend.Typed].
func (s *Settings) RecordType() string { return s.Type }

// Factory makes Diameter collectors.
var Factory = agent.Define("diameter", func(s Settings) *listener { return &listener{s} }).
	WithSummary("Takes Diameter accounting requests (Rf).")

type listener struct{ Settings }

// Policy implements [plan.Stamper].
func (*listener) Policy() resend.Policy { return resend.Identified }

// SendsLoneItems implements [plan.LoneItemSender]. No dictionary says reliably which AVPs may repeat.
func (*listener) SendsLoneItems() {}

func (l *listener) Configure(c agent.Config) error {
	c.KeepKeys(resend.Meaning, l.Window)
	isLocal, err := connect.IsLoopback(l.Address)
	switch {
	case err != nil:
	case (l.Cert == "") != (l.Key == "") || l.CA != "" && l.Cert == "":
		err = agent.Mistakef("", "TLS needs both cert and key")
	case len(l.Peers) == 0 && !isLocal:
		err = agent.Mistakef("listen", "anyone who reaches %s could send usage; add peers: [HOST], or listen on 127.0.0.1", l.Address)
	}
	return errors.Join(err, checkDefinitions(l.AVPs))
}

// Listen implements [agent.Listener].
func (l *listener) Listen(ctx context.Context, intake agent.Intake) error {
	socket, err := connect.Listen(ctx, l.Address, maxPeers, connect.ServerTLS{Cert: l.Cert, Key: l.Key, CA: l.CA})
	if err != nil {
		return err
	}
	s := newServer(l.Settings, intake)
	defer s.workers.close()
	return connect.Serve(ctx, socket, func(ctx context.Context, connection net.Conn) { newPeer(s, connection).serve(ctx) })
}

// server is what all connections share.
type server struct {
	Settings
	dictionary dictionary
	intake     agent.Intake
	// origin holds the AVPs Origin-Host and Origin-Realm.
	origin  []byte
	workers *workers
}

func newServer(s Settings, intake agent.Intake) *server {
	origin := appendAVP(appendAVP(nil, codeOriginHost, []byte(s.Host)), codeOriginRealm, []byte(s.Realm))
	return &server{s, newDictionary(s.AVPs), intake, origin, newWorkers()}
}
