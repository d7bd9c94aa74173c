package gtpp

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

type notebook struct {
	mu      sync.Mutex
	notes   map[string][]byte
	records []byte
	err     error
}

func (n *notebook) SubmitNoted(key string, change resend.Change) (agent.Answer, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	records, next := change(n.notes[key])
	if n.err == nil {
		n.notes[key] = next
		n.records = append(n.records, records...)
	}
	return agent.Answer{}, n.err
}

func (*notebook) Notes() ([]agent.Mark, error) { return nil, nil }

func newNotebook() *notebook { return &notebook{notes: map[string][]byte{}} }

func (n *notebook) respond(packet []byte) []byte {
	r, err := parseRequest(packet)
	if err != nil {
		return nil
	}
	return gateway{n}.respond(netip.IPv6Loopback(), r)
}

// transfer has a packet of records if content is not nil.
func transfer(sequence uint16, command byte, content []byte) []byte {
	body := []byte{elementCommand, command}
	if content != nil {
		body = append(append(body, elementRecords, 0, byte(len(content))), content...)
	}
	return append(binary.BigEndian.AppendUint16([]byte{0x4e, transferRequest, 0, byte(len(body))}, sequence), body...)
}

func one(record byte) []byte { return []byte{1, 1, 0x1d, 1, 0, 1, record} }

func (n *notebook) hasHad(sequence uint16) bool {
	return cause(n.respond(transfer(sequence, commandSendDuplicated, nil))[7]) == duplicateFulfilled
}

func TestEachHeaderAndReleaseIsRead(t *testing.T) {
	usual := transfer(1, commandSend, one('x'))
	for name, packet := range map[string][]byte{
		"version 0, long":  slices.Concat([]byte{0x0e}, usual[1:6], bytes.Repeat([]byte{0xff}, 14), usual[6:]),
		"version 0, short": slices.Concat([]byte{0x0f}, usual[1:]),
		"release 17":       transfer(1, commandSend, []byte{1, 1, 0x10, 1, 17, 0, 1, 'x'}),
		"no release":       transfer(1, commandSend, []byte{1, 1, 0, 0, 0, 1, 'x'}),
	} {
		n := newNotebook()
		response := n.respond(packet)
		if !bytes.Equal(n.records, message.Append(nil, []byte("x"))) || response[0] != packet[0] || response[headerSize(packet[0])+1] != byte(accepted) {
			t.Errorf("%s: got % x, and the records % x", name, response, n.records)
		}
	}
}

func TestNoOldReceiptPassesForThatOfALostPacket(t *testing.T) {
	n := newNotebook()
	for sequence := range 3 * maxReceipts {
		n.respond(transfer(uint16(sequence-maxReceipts), commandSend, one('a')))
	}
	if !n.hasHad(maxReceipts) || !n.hasHad(2*maxReceipts-1) || n.hasHad(maxReceipts-1) || n.hasHad(2*maxReceipts) {
		t.Error("the receipts are not those of the latest packets")
	}
	n.respond(transfer(maxReceipts, commandSend, one('b')))
	if !n.hasHad(maxReceipts) || n.hasHad(maxReceipts+1) {
		t.Error("a sender that numbers anew has kept its receipts")
	}
}

func TestAHeldPacketWhoseNumberIsUsedAgainBecomesDoubtful(t *testing.T) {
	n := newNotebook()
	for _, record := range []byte("aab") {
		n.respond(transfer(1, commandSendDuplicated, one(record)))
	}
	if !bytes.Equal(n.records, message.AppendDoubtful(nil, []byte("a"))) {
		t.Errorf("the records are % x", n.records)
	}
}

func TestWhatIsNotStoredIsNotAnswered(t *testing.T) {
	n := newNotebook()
	n.err = agent.ErrQueueFull
	for _, packet := range [][]byte{transfer(1, commandSend, one('a')), transfer(1, commandSendDuplicated, one('a')), transfer(1, commandSendDuplicated, nil)} {
		if response := n.respond(packet); response != nil {
			t.Errorf("% x got % x", packet, response)
		}
	}
}

func FuzzAResponseIsSoundAndNoRefusedRecordPasses(f *testing.F) {
	f.Add(transfer(1, commandSend, one('a')))
	f.Add(transfer(1, commandSendDuplicated, one('a')))
	f.Add([]byte{0x4e, transferRequest, 0, 7, 0, 2, elementCommand, commandRelease, elementReleased, 0, 2, 0, 1})
	f.Add([]byte{0x0f, echoRequest, 0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, packet []byte) {
		n := newNotebook()
		response := n.respond(packet)
		if response == nil {
			return
		}
		r, err := parseRequest(response)
		elements, sound := r.elements()
		if err != nil || !sound || !bytes.Equal(response[4:6], packet[4:6]) {
			t.Fatalf("got % x", response)
		}
		if len(n.records) > 0 && (cause(elements[elementCause][0]) == accepted) != (n.records[0] < 0x80) {
			t.Errorf("got % x with the records % x", response, n.records)
		}
	})
}
