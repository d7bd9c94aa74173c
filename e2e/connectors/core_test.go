//go:build cluster

package connectors

import (
	"encoding/hex"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/e2e/scenario/core"
	"github.com/weir/weir/internal/infra/crashpoint"
)

// gateway is a site with one of the examples to which a mobile core sends.
type gateway struct {
	*site
	example, address string
}

// newGateway adds some settings to those of the example's collector.
func newGateway(t *testing.T, example, settings string) gateway {
	t.Parallel()
	address, err := local.FreeAddress()
	g := gateway{newSite(t), example, address}
	g.must(err)
	g.write("system.yaml", "{}")
	g.weir("init", "--example", example)
	g.edit(`listen: "${listen}"`, `listen: "${listen}"`+settings)
	return g
}

func (g gateway) edit(from, to string) {
	g.Helper()
	name := g.example + "/workflow.yaml"
	content, err := os.ReadFile(g.path(name))
	g.must(err)
	g.expectSaid(string(content), from)
	g.write(name, strings.Replace(string(content), from, to, 1))
}

func (g gateway) listen(point crashpoint.Point) *process {
	p := g.start(point, "run", g.example, "--var", "listen="+g.address, "--var", "out=out")
	g.await(func() error {
		connection, err := net.Dial("tcp", g.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return p
}

func (g gateway) dial(network string) net.Conn {
	connection, err := net.Dial(network, g.address)
	g.must(err)
	g.Cleanup(func() { connection.Close() })
	g.must(connection.SetDeadline(time.Now().Add(scenario.Timeout)))
	return connection
}

func (g gateway) expectRows(rows ...string) {
	g.Helper()
	g.must(scenario.CheckRows(g.path("out"), rows))
}

func (g gateway) expectSaid(said string, parts ...string) {
	g.Helper()
	for _, part := range parts {
		if !strings.Contains(said, part) {
			g.Errorf("expected %q in %s", part, said)
		}
	}
}

// dissect returns what Wireshark makes of some packets, with text2pcap's flags for their transport.
func (g gateway) dissect(packets [][]byte, transport ...string) string {
	g.Helper()
	var dump strings.Builder
	for _, packet := range packets {
		fmt.Fprintf(&dump, "000000 % x\n", packet)
	}
	g.write("dump.txt", dump.String())
	said, err := exec.Command("text2pcap", append(transport, g.path("dump.txt"), g.path("dump.pcap"))...).CombinedOutput()
	if err == nil {
		said, err = exec.Command("tshark", "-n", "-V", "-r", g.path("dump.pcap")).CombinedOutput()
	}
	if err != nil || strings.Contains(string(said), "Malformed") || strings.Contains(string(said), "Expert Info") {
		g.Fatalf("%v: %s\nof %s", err, said, hex.Dump(packets[0]))
	}
	return string(said)
}

func TestAMobileCoreLosesNoAcknowledgedRecordToKills(t *testing.T) {
	t.Parallel()
	for example, send := range core.Senders {
		t.Run(example, func(t *testing.T) {
			g := newGateway(t, example, "")
			load := scenario.StartLoad(t.Context(), send, g.address)
			for _, point := range []crashpoint.Point{crashpoint.Claimed, crashpoint.Staged, crashpoint.Committed, crashpoint.Published} {
				g.exits(-1, g.start(point, "run", example, "--var", "listen="+g.address, "--var", "out=out"))
				p := g.listen("")
				g.must(load.AwaitMore(100))
				g.must(p.Process.Kill())
				g.exits(-1, p)
			}
			p := g.listen("")
			g.must(load.AwaitMore(100))
			load.Stop()
			g.interrupt(p)
			g.must(load.Check(g.path("out")))
			g.weir("audit")
		})
	}
}
