// Package gtpp is the collector that plays a charging gateway for GTP' (3GPP TS 32.295). It hands on each
// CDR as a message. It accepts a packet once that has committed, and else stays silent, so that it is sent again.
package gtpp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the GTP' collector.
type Settings struct {
	Address string        `yaml:"listen" shorthand:"true" default:"127.0.0.1:3386" doc:"The address to listen on, for both UDP and TCP."`
	Peers   []string      `yaml:"peers" doc:"The addresses or networks that may send."`
	Hold    time.Duration `yaml:"hold" default:"1h" doc:"How long a possibly duplicated packet waits for its release before it goes to ECS."`
	Window  time.Duration `yaml:"window" default:"7d" doc:"How long a CDR is remembered, so that its repeat is dropped."`
}

// Factory makes GTP' collectors.
var Factory = agent.Define("gtpp", func(s Settings) *listener { return &listener{Settings: s} }).
	WithSummary("Takes the CDRs that a mobile core sends by GTP'.")

type listener struct {
	Settings
	networks []netip.Prefix
}

// Policy implements [plan.Stamper].
func (*listener) Policy() resend.Policy { return resend.Identified }

// SendsMessages implements [message.Sender].
func (*listener) SendsMessages() bool { return true }

// HoldsRecords implements [resend.Holder].
func (*listener) HoldsRecords() {}

func (l *listener) Configure(c agent.Config) error {
	c.KeepKeys(resend.Meaning, l.Window)
	isLocal, err := connect.IsLoopback(l.Address)
	if err == nil && len(l.Peers) == 0 && !isLocal {
		err = agent.Mistakef("listen", "anyone who reaches %s could send usage; add peers: [ADDRESS], or listen on 127.0.0.1", l.Address)
	}
	l.networks = nil
	for i, peer := range l.Peers {
		network, wrong := connect.ParseNetwork(peer)
		if wrong != nil {
			err = errors.Join(err, agent.Mistakef(fmt.Sprint("peers.", i), "%v", wrong))
		}
		l.networks = append(l.networks, network)
	}
	if l.Hold < time.Second {
		err = errors.Join(err, agent.Mistakef("hold", "a packet must be held for a second or more"))
	}
	return err
}

// Listen implements [agent.Listener].
func (l *listener) Listen(ctx context.Context, intake agent.Intake) error {
	datagrams, err := new(net.ListenConfig).ListenPacket(ctx, "udp", l.Address)
	if err != nil {
		return err
	}
	defer datagrams.Close()
	streams, err := connect.Listen(ctx, l.Address, maxConnections, connect.ServerTLS{})
	if err != nil {
		return err
	}
	s := newServer(gateway{intake.(resend.Notebook)}, l.networks)
	loops, ctx := errgroup.WithContext(ctx)
	loops.Go(func() error { return s.serveUDP(ctx, datagrams.(*net.UDPConn)) })
	loops.Go(func() error { return connect.Serve(ctx, streams, s.serveConnection) })
	loops.Go(func() error {
		s.expireHeld(ctx, l.Hold)
		return nil
	})
	return loops.Wait()
}
