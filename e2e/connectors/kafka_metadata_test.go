//go:build cluster

package connectors

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// slowGate leads to a broker. It holds back what the broker says of one topic, and notes any word of another.
type slowGate struct {
	broker        string
	slow, foreign []byte
	heardForeign  atomic.Bool
}

func (g *slowGate) open(s *site) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go g.pass(client)
		}
	}()
	return listener.Addr().String()
}

func (g *slowGate) pass(client net.Conn) {
	defer client.Close()
	broker, err := net.Dial("tcp", g.broker)
	if err != nil {
		return
	}
	go func() {
		defer broker.Close()
		_, _ = io.Copy(broker, client)
	}()
	buffer := make([]byte, 1<<20)
	for n, err := broker.Read(buffer); err == nil; n, err = broker.Read(buffer) {
		if bytes.Contains(buffer[:n], g.foreign) {
			g.heardForeign.Store(true)
		}
		if bytes.Contains(buffer[:n], g.slow) {
			time.Sleep(2500 * time.Millisecond)
		}
		_, _ = client.Write(buffer[:n])
	}
}

// Only metadata goes through the gate, since the broker names its own address for the rest.
func TestAgentsAskAfterTheirOwnTopicsAndWaitForASlowAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	from := openTopic(s, 1)
	to := openTopic(s, 1)
	foreign := openTopic(s, 1)
	gate := &slowGate{broker: from.server.Address, slow: []byte(from.name), foreign: []byte(foreign.name)}
	s.setUp(`"kafka://`+gate.open(s)+`"`, append(from.agents(), "produce: {connection: it, topic: "+to.name+"}")...)
	from.kcat(asLines(s.newRows(2)), "-P")
	s.says(s.weir("run", ".", "--json"), `"out":2,`)
	if gate.heardForeign.Load() {
		t.Error("the metadata of another topic was fetched")
	}
}
