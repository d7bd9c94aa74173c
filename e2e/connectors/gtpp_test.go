//go:build cluster

package connectors

import (
	"bytes"
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario/core"
)

// The commands of a transfer.
const (
	send = 1 + iota
	sendDuplicated
	cancelHeld
	releaseHeld
)

// gsn is a node that sends by GTP', and keeps the responses.
type gsn struct {
	gateway
	connection net.Conn
	responses  [][]byte
}

func (n *gsn) expect(request, want []byte) {
	n.Helper()
	response, err := core.Exchange(n.connection, request)
	if err != nil || !bytes.Equal(response, want) {
		n.Fatalf("% x\ngot % x, not % x: %v", request, response, want, err)
	}
	n.responses = append(n.responses, response)
}

func (n *gsn) transfer(sequence uint16, command, cause byte, chargingIDs ...int64) {
	n.Helper()
	var records [][]byte
	for _, id := range chargingIDs {
		records = append(records, core.CDR(id))
	}
	n.expect(core.Transfer(sequence, command, records...), core.Response(sequence, cause))
}

func (n *gsn) settle(sequence uint16, command, cause, held byte) {
	n.Helper()
	element := map[byte]byte{releaseHeld: 249, cancelHeld: 250}[command]
	n.expect(core.Packet(240, sequence, 126, command, element, 0, 2, 0, held), core.Response(sequence, cause))
}

func TestAGatewayAnswersAsWiresharkExpects(t *testing.T) {
	g := newGateway(t, "gtpp-gateway", "")
	p := g.listen("")
	var n *gsn
	for _, network := range []string{"tcp", "udp"} {
		n = &gsn{gateway: g, connection: g.dial(network)}
		n.expect(core.Packet(1, 7), core.Packet(2, 7, 14, 0))
		n.expect(core.Packet(4, 8, 251, 0, 4, 127, 0, 0, 1), core.Packet(5, 8))
		n.expect(core.Packet(6, 9, 1, 63), core.Packet(7, 9, 1, 128))
		n.expect([]byte{0x6e, 1, 0, 0, 0, 10}, core.Packet(3, 10))
		n.transfer(11, send, 128, 1, 2)
		n.transfer(11, send, 128, 1, 2)
		n.transfer(12, send, 128, 2, 3)
	}
	n.expect(core.Transfer(13, send, core.CDR(4)[:9], core.CDR(5)), core.Response(13, 177))
	n.expect(core.Packet(240, 14, 126, send, 252, 0, 9, 1), core.Response(14, 193))
	g.expectSaid(g.dissect(n.responses, "-u", "3386,3386"),
		"GPRS Tunneling Protocol Prime", "Echo response", "Node alive response", "Redirection response", "Version not supported",
		"Data record transfer response", "Cause: Request accepted (128)", "Requests responded\n        11\n")
	g.interrupt(p)
	g.expectRows(core.Row(1), core.Row(2), core.Row(3), core.Row(5))
	g.expectSaid(g.weir("audit", "--workflow", "gtpp-gateway", "--by", "workflow", "--json"), `"duplicates":9,"errors":2`)
}

func TestPossiblyDuplicatedPacketsWaitThroughAKill(t *testing.T) {
	g := newGateway(t, "gtpp-gateway", "")
	p := g.listen("")
	n := &gsn{gateway: g, connection: g.dial("udp")}
	n.transfer(1, send, 128, 1)
	n.transfer(2, sendDuplicated, 128, 2, 3)
	n.transfer(3, sendDuplicated, 128, 4)
	n.transfer(4, sendDuplicated, 128, 5)
	g.must(p.Process.Kill())
	g.exits(-1, p)

	p = g.listen("")
	for range 2 {
		n.transfer(1, sendDuplicated, 252)
		n.transfer(9, sendDuplicated, 128)
		n.settle(10, releaseHeld, 128, 2)
		n.settle(11, cancelHeld, 128, 3)
		n.settle(12, releaseHeld, 254, 3)
	}
	n.expect(core.Packet(4, 0), core.Packet(5, 0))
	n.transfer(1, sendDuplicated, 128)
	g.interrupt(p)
	rows := []string{core.Row(1), core.Row(2), core.Row(3)}
	g.expectRows(rows...)
	g.expectSaid(g.exits(1, g.start("", "audit")), "holds packets that were sent as possibly duplicated: 1;")

	g.edit(`"${listen}"`, `"${listen}", hold: 1s`)
	p = g.listen("")
	g.await(func() error {
		return unless(strings.Contains(g.weir("ecs", "list"), "NOT_RELEASED"), "the last packet still waits")
	})
	g.interrupt(p)
	g.weir("ecs", "replay", "--code", "NOT_RELEASED")
	g.weir("aggregates", "flush", "gtpp-gateway")
	g.expectRows(rows...)
	g.weir("ecs", "replay", "--code", "NOT_RELEASED", "--force")
	g.weir("aggregates", "flush", "gtpp-gateway")
	g.expectRows(slices.Concat(rows, []string{core.Row(5)})...)
}

func TestABrokenCDRThatCameTwiceCountsOnceWhenRepaired(t *testing.T) {
	g := newGateway(t, "gtpp-gateway", "")
	p := g.listen("")
	n := &gsn{gateway: g, connection: g.dial("udp")}
	whole := core.CDR(4)
	for range 2 {
		n.expect(core.Transfer(1, send, whole[:9]), core.Response(1, 177))
	}
	g.interrupt(p)
	g.write("repaired", string(binary.BigEndian.AppendUint32(nil, uint32(len(whole))))+string(whole))
	g.weir("ecs", "upload", "1", "repaired")
	g.weir("ecs", "upload", "2", "repaired")
	g.expectSaid(g.weir("ecs", "replay", "--id", "1", "--json"), `"duplicates":0,"errors":0`)
	g.expectSaid(g.weir("ecs", "replay", "--id", "2", "--json"), `"duplicates":1,"errors":0`)
}
