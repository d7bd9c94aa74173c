package diameter

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// intake keeps the last line, unless it fails.
type intake struct {
	line []byte
	err  error
}

func (in *intake) Submit(read func() ([]byte, error)) (agent.Answer, error) {
	if in.err == nil {
		in.line, _ = read()
	}
	return agent.Answer{}, in.err
}

func vendorAVP(vendor, code uint32, data []byte) []byte {
	a := appendAVP(nil, code, append(binary.BigEndian.AppendUint32(nil, vendor), data...))
	a[4] |= flagVendor
	return a
}

var identity = appendNumber(appendNumber(appendAVP(nil, codeSessionID, []byte("s")), codeRecordNumber, 7), codeRecordType, 1)

func message(command uint32, body ...[]byte) packet {
	return slices.Concat(new(server).request(command), slices.Concat(body...)).sealed()
}

func resultOf(t *testing.T, answer packet) result {
	its, refused := parseAVPs(nil, answer.body())
	data, count := its.find(codeResult)
	if refused != nil || count != 1 {
		t.Fatalf("the answer is % x", answer)
	}
	return result(binary.BigEndian.Uint32(data))
}

func TestEachTypeHasItsValueAndWhatDoesNotFitStaysInHex(t *testing.T) {
	for _, c := range []struct{ typ, data, want string }{
		{"Integer32", "\xff\xff\xff\xfe", `-2`},
		{"Integer64", "\x80\x00\x00\x00\x00\x00\x00\x00", `-9223372036854775808`},
		{"Unsigned64", "\xff\xff\xff\xff\xff\xff\xff\xff", `18446744073709551615`},
		{"Unsigned64", "\x00\x00\x00\x01", `"hex:00000001"`},
		{"Float32", "\x3d\xcc\xcc\xcd", `0.1`},
		{"Float32", "\x7f\xc0\x00\x00", `"hex:7fc00000"`},
		{"Time", "\x83\xaa\x7e\x80", `"1970-01-01T00:00:00Z"`},
		{"Time", "\x00\x00\x00\x00", `"2036-02-07T06:28:16Z"`},
		{"Address", "\x00\x01\xc0\x00\x02\x01", `"192.0.2.1"`},
		{"Address", "\x00\x084477", `"4477"`},
		{"Address", "\x00\x02\xc0\x00\x02\x01", `"hex:0002c0000201"`},
		{"UTF8String", "a\"\n", `"a\"\n"`},
		{"UTF8String", "hex:", `"hex:6865783a"`},
		{"OctetString", "\x00a", `"hex:0061"`},
		{"Grouped", "", `{}`},
		{"Grouped", "abc", `"hex:616263"`},
		{"Grouped", string(slices.Concat(appendAVP(nil, 1, []byte("b")), vendorAVP(5, 6, nil), appendAVP(nil, 1, []byte("a")))), `{"avp_5_6":"hex:","user_name":["b","a"]}`},
	} {
		in := new(intake)
		s := newServer(Settings{AVPs: []Definition{{"3GPP-Own", 9, 1, c.typ}}}, in)
		got := resultOf(t, s.account(message(accounting, identity, vendorAVP(9, 1, []byte(c.data)))))
		if got != success || !bytes.HasSuffix(in.line, []byte(`"tgpp_own":`+c.want+"}\n")) {
			t.Errorf("%s %q got %d and %s", c.typ, c.data, got, in.line)
		}
	}
}

func TestARequestThatIsNotStoredIsToldWhy(t *testing.T) {
	for _, c := range []struct {
		body []byte
		err  error
		want result
	}{
		{identity, agent.ErrQueueFull, tooBusy},
		{identity, errors.New("the disk is full"), outOfSpace},
		{identity[12:], nil, missingAVP},
		{slices.Concat(identity, identity), nil, avpOccursTooManyTimes},
		{identity[:len(identity)-1], nil, invalidAVPLength},
	} {
		in := &intake{err: c.err}
		answer := newServer(Settings{}, in).account(message(accounting, c.body))
		if got := resultOf(t, answer); got != c.want || (answer[4]&flagError != 0) != (got == tooBusy) || (in.line == nil) != (c.err != nil) {
			t.Errorf("expected %d, but got % x and the line %s", c.want, answer, in.line)
		}
	}
}

func TestTheDictionaryIsSound(t *testing.T) {
	for line := range strings.Lines(standardAVPs) {
		words := strings.Fields(line)
		if err := checkDefinitions([]Definition{{Name: words[2], Type: words[3]}}); err != nil {
			t.Error(err)
		}
	}
	if got, want := len(newDictionary(nil)), strings.Count(standardAVPs, "\n"); got != want {
		t.Errorf("%d lines give %d AVPs", want, got)
	}
}

// open returns the far end of a connection whose capabilities have been exchanged.
func open(t *testing.T) (far net.Conn, next func() packet) {
	near, far := net.Pipe()
	go newPeer(newServer(Settings{}, new(intake)), near).serve(context.Background())
	next = func() packet {
		header := make(packet, headerSize)
		if _, err := io.ReadFull(far, header); err != nil {
			return nil
		}
		body, _ := io.ReadAll(io.LimitReader(far, int64(header.length()-headerSize)))
		return append(header, body...)
	}
	_, _ = far.Write(message(capabilitiesExchange, appendAVP(nil, codeOriginHost, []byte("pgw")),
		appendAVP(nil, codeVendorApplication, appendNumber(nil, codeAcctApplication, baseAccounting))))
	if got := resultOf(t, next()); got != success {
		t.Fatalf("got %d", got)
	}
	return far, next
}

func TestASilentPeerIsAskedAndThenDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		far, next := open(t)
		watchdog := next()
		watchdog[4] = 0
		_, _ = far.Write(watchdog)
		if next().command() != deviceWatchdog || time.Since(began) != 2*watchdogTime {
			t.Errorf("the second watchdog came after %v", time.Since(began))
		}
		if next() != nil || time.Since(began) != 4*watchdogTime+lingerTime {
			t.Errorf("the connection ended after %v", time.Since(began))
		}
	})
}

func TestAMessagePastTheLimitIsRefusedUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far, next := open(t)
		header := message(accounting)
		header[1] = 0xff
		_, _ = far.Write(header)
		if got := resultOf(t, next()); got != invalidMessageLength || next() != nil {
			t.Errorf("got %d", got)
		}
	})
}

func FuzzARequestGivesOneLineAndASoundAnswer(f *testing.F) {
	nested := appendAVP(nil, 1, []byte("a"))
	for range 2 * maxDepth {
		nested = appendAVP(nil, codeProxyInfo, nested)
	}
	f.Add(nested)
	f.Add(vendorAVP(vendor3GPP, 873, vendorAVP(vendor3GPP, 874, appendNumber(nil, codeEventTimestamp, 1))))
	f.Add(identity)
	in := new(intake)
	s := newServer(Settings{}, in)
	f.Fuzz(func(t *testing.T, body []byte) {
		got := resultOf(t, s.account(message(accounting, identity, body)))
		if json.Valid(in.line) != (got == success) || bytes.IndexByte(in.line, '\n') != len(in.line)-1 {
			t.Errorf("got %d and %q", got, in.line)
		}
		its, _ := parseAVPs(nil, body)
		offersAccounting(its)
	})
}
