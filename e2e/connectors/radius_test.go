//go:build cluster

package connectors

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

const radiusSecret = "shared-with-the-nas"

// statusServer is all that such a request holds. radclient fills in the signature.
const statusServer = "Message-Authenticator = 0x00, Response-Packet-Type = Accounting-Response"

// nas sends to a site's RADIUS collector, with radclient.
type nas struct {
	*site
	address string
}

func newNAS(s *site) nas {
	address, err := local.FreeAddress()
	s.must(err)
	s.secret = radiusSecret
	return nas{s, address}
}

func (n nas) agent() string {
	return fmt.Sprintf("radius: {listen: %q, secret: {env: SECRET}}", n.address)
}

// send fails unless a request is answered in time. It does not send it again.
func (n nas) send(ctx context.Context, secret string, timeout time.Duration, attributes string) error {
	kind := "acct"
	if attributes == statusServer {
		kind = "status"
	}
	command := exec.CommandContext(ctx, "radclient", "-r", "1", "-t", fmt.Sprint(timeout.Seconds()), n.address, kind, secret)
	command.Stdin = strings.NewReader(attributes)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("radclient: %w: %s", err, output)
	}
	return nil
}

// reach fails while the port is closed, which the system reports at once.
func (n nas) reach() error {
	socket, err := net.Dial("udp", n.address)
	n.must(err)
	defer socket.Close()
	n.must(socket.SetDeadline(time.Now().Add(50 * time.Millisecond)))
	if _, err = socket.Write([]byte{0}); err == nil {
		_, err = socket.Read(make([]byte, 1))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

func (n nas) expectSilence(secret, attributes string) {
	n.Helper()
	if err := n.send(n.Context(), secret, time.Second, attributes); err == nil {
		n.Fatalf("this was answered: %s", attributes)
	} else if exit, ran := errors.AsType[*exec.ExitError](err); !ran || exit.ExitCode() != 1 {
		n.Fatal(err)
	}
}

// asRows leads from the collector to records of the type Row.
func (n nas) asRows() []string {
	n.write("row.weir", "func consume(r Request) {\n route(Row{id: r.session_id, n: r.input_octets})\n}")
	return []string{strings.Replace(n.agent(), "{", "{type: Request, ", 1), "script: row.weir"}
}

const requestType = "Request: {session_id: string, input_octets: int}"

func asRequest(r row) string {
	return fmt.Sprintf("Acct-Session-Id = %q, Acct-Input-Octets = %d", r.ID, r.N)
}

func TestRADIUSCollector(t *testing.T) {
	testCollector(t, func(s *site) origin {
		n := newNAS(s)
		s.types = requestType
		return origin{
			agents: n.asRows(), secret: radiusSecret, listens: true,
			put: func(rows []row) error {
				if len(rows) == 0 {
					return n.reach()
				}
				return n.sendWhileUp(asRequest(rows[0]))
			},
		}
	})
}

// sendWhileUp waits for an answer for as long as the port is open.
func (n nas) sendWhileUp(attributes string) error {
	ctx, cancel := context.WithCancel(n.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- n.send(ctx, radiusSecret, scenario.Timeout, attributes) }()
	for {
		select {
		case err := <-ended:
			return err
		default:
		}
		if n.reach() != nil { // an answer may still be on its way
			defer time.AfterFunc(200*time.Millisecond, cancel).Stop()
			return <-ended
		}
	}
}

func TestRADIUSAttributesBecomeALine(t *testing.T) {
	t.Parallel()
	n := newNAS(newSite(t))
	n.setUp("", n.agent(), "write: out")
	running := n.start("", "run", ".")
	n.await(n.reach)
	n.must(n.sendWhileUp(`Acct-Status-Type = Interim-Update, Acct-Session-Id = "s1", User-Name = "a\245", NAS-Identifier = "bng",
NAS-IP-Address = 192.0.2.1, Event-Timestamp = 1774602724, Acct-Session-Time = 60, Acct-Input-Octets = 4294967295, Acct-Output-Octets = 0,
Acct-Input-Gigawords = 1, Acct-Input-Packets = 2, Acct-Output-Packets = 3, Acct-Terminate-Cause = Idle-Timeout, Framed-IP-Address = 192.0.2.7,
Calling-Station-Id = "from", Called-Station-Id = "to", Cisco-AVPair = "a", Cisco-AVPair = "b", Proxy-State = 0x01`))
	n.interrupt(running)
	const want = `{"status":"interim","session_id":"s1","user":"hex:61a5","nas":"bng","time":"2026-03-27T09:12:04Z","session_time":60,` +
		`"input_octets":4294967295,"output_octets":0,"input_gigawords":1,"input_packets":2,"output_packets":3,"terminate_cause":4,` +
		`"framed_ip":"192.0.2.7","calling_station":"from","called_station":"to","attributes":{"26.9.1":"61,62","33":"01","4":"c0000201"}}` + "\n"
	if got, err := scenario.ReadRows(n.path("out")); err != nil || strings.Join(got, "") != want {
		t.Errorf("expected %s but got %s, %v", want, got, err)
	}
}

func TestRADIUSIsSilentForAWrongSecretAndAtTheQueuesLimit(t *testing.T) {
	t.Parallel()
	n := newNAS(newSite(t))
	r := newReceiver(n.site)
	n.types = requestType
	n.setUp(r.URL, append(n.asRows(), "post: it")...)
	n.amend("types:", "queue_limit: 1\ntypes:")
	rows := n.newRows(4)
	running := n.start("", "run", ".", "--json")
	n.await(n.reach)
	n.expectSilence("wrong", asRequest(rows[0]))
	n.expectSilence("wrong", statusServer)
	n.must(n.sendWhileUp(statusServer))

	// The receiver holds up one batch. The next request waits for that, and so fills the queue.
	n.must(n.sendWhileUp(asRequest(rows[1])))
	held := r.next()
	n.expectSilence(radiusSecret, asRequest(rows[2]))
	n.expectSilence(radiusSecret, asRequest(rows[3]))
	n.expectSilence(radiusSecret, statusServer)
	held.status <- 204
	n.says(held.body+r.answer(204).body, rows[1].ID, rows[2].ID)
	n.says(n.interrupt(running), `"in":2,`)
}

func TestRADIUSClientsHaveTheirOwnSecretsAndVendorsTheirNames(t *testing.T) {
	t.Parallel()
	n := newNAS(newSite(t))
	n.write("others", "the-others-secret")
	n.types = `Request: {session_id: string, vendor: "map(string, list(string))?"}`
	n.setUp("", fmt.Sprintf("radius: {listen: %q, clients: {127.0.0.0/8: {env: SECRET}, 127.0.0.0/32: {file: others}}, secret: {file: others}, dictionaries: [cisco, 3gpp, erx, starent]}", n.address),
		"decode: {format: jsonl, type: Request}", "encode: jsonl", "write: out")
	for _, vendor := range []string{"cisco", "3gpp", "erx", "starent"} {
		dictionary, err := os.ReadFile("/usr/share/freeradius/dictionary." + vendor)
		n.must(err)
		n.write(vendor, string(dictionary))
	}
	running := n.start("", "run", ".")
	n.await(n.reach)
	n.expectSilence("the-others-secret", `Acct-Session-Id = "s0"`)
	n.must(n.sendWhileUp(statusServer))
	n.must(n.sendWhileUp(`Acct-Session-Id = "s1", 3GPP-IMSI = "001010123456789", 3GPP-RAT-Type = 6, 3GPP-SGSN-Address = 192.0.2.1,
Cisco-AVPair = "a=1,2", Cisco-AVPair = "b=2", ERX-Service-Activate:1 = "fast", SN-VPN-ID = 7`))
	n.interrupt(running)
	const want = `{"session_id":"s1","vendor":{"3GPP-IMSI":["001010123456789"],"3GPP-RAT-Type":["6"],"3GPP-SGSN-Address":["192.0.2.1"],` +
		`"Cisco-AVPair":["a=1,2","b=2"],"ERX-Service-Activate:1":["fast"],"SN-VPN-ID":["7"]}}` + "\n"
	if got, err := scenario.ReadRows(n.path("out")); err != nil || strings.Join(got, "") != want {
		t.Errorf("expected %s but got %s, %v", want, got, err)
	}
}
