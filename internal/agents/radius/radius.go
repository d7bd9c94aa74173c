// Package radius is the collector that takes RADIUS accounting requests, as JSON Lines. It
// answers a request once that has committed, and else stays silent, so that it is sent again.
package radius

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"layeh.com/radius"
	"layeh.com/radius/rfc2865"
	"layeh.com/radius/rfc2869"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

const (
	// maxWaiting bounds the memory of a flood, even if the queue's limit does not.
	maxWaiting = 16_384
	// socketBytes holds a burst of some thousand requests, if the system allows it.
	socketBytes = 4 << 20
)

// Settings configures the RADIUS collector.
type Settings struct {
	Listen       string                     `yaml:"listen" default:"127.0.0.1:1813" doc:"The UDP address to listen on."`
	Type         string                     `yaml:"type" doc:"The type of the records that it hands over. Without one, it hands over lines of JSON."`
	Secret       connect.Secret             `yaml:"secret" doc:"Where the secret is that the senders share, but for those under clients."`
	Clients      config.Map[connect.Secret] `yaml:"clients" doc:"Addresses or networks, each with the place of its own secret."`
	Dictionaries []agent.Path               `yaml:"dictionaries" doc:"FreeRADIUS dictionaries, which name vendors' attributes."`
	Window       time.Duration              `yaml:"window" default:"7d" doc:"How long a request is remembered, so that its repeat is dropped."`
}

// RecordType implements [resend.Typed].
func (s *Settings) RecordType() string { return s.Type }

// Factory makes RADIUS collectors.
var Factory = agent.Define("radius", func(s Settings) *listener { return &listener{Settings: s} }).
	WithSummary("Takes RADIUS accounting requests.")

type listener struct {
	Settings
	clients clients
	vendors vendors
}

// Policy implements [plan.Stamper].
func (*listener) Policy() resend.Policy { return resend.Identified }

func (l *listener) Configure(c agent.Config) (err error) {
	c.KeepKeys(resend.Meaning, l.Window)
	_, err = connect.IsLoopback(l.Settings.Listen)
	var inClients error
	l.clients, inClients = newClients(l.Settings)
	shared, inDictionaries := c.Shared(func() (any, error) { return readDictionaries(l.Dictionaries) })
	l.vendors, _ = shared.(vendors) // there may be none after a mistake
	return errors.Join(err, inClients, inDictionaries)
}

// Listen implements [agent.Listener]. The library's own server would start a goroutine for
// every datagram, however many come, and before it has checked them.
func (l *listener) Listen(ctx context.Context, intake agent.Intake) error {
	senders, err := l.clients.withSecrets()
	if err != nil {
		return err
	}
	opened, err := new(net.ListenConfig).ListenPacket(ctx, "udp", l.Settings.Listen)
	if err != nil {
		return err
	}
	s := &server{socket: opened.(*net.UDPConn), clients: senders, vendors: l.vendors, intake: intake, waiting: map[transmission]bool{}}
	s.complaints.Interval = time.Minute
	defer s.socket.Close()
	defer s.answering.Wait()
	_ = s.socket.SetReadBuffer(socketBytes) // a smaller one only leads to more resends
	defer context.AfterFunc(ctx, func() { _ = s.socket.SetReadDeadline(time.Now()) })()
	datagram := make([]byte, radius.MaxPacketLength)
	for {
		size, from, err := s.socket.ReadFromUDPAddrPort(datagram)
		select {
		case <-ctx.Done():
			return nil
		default:
		}
		if err != nil {
			return agent.Outage(err)
		}
		s.take(datagram[:size], from)
	}
}

type server struct {
	socket  *net.UDPConn
	clients clients
	vendors vendors
	intake  agent.Intake
	// complaints spaces the log's lines on dropped datagrams.
	complaints rate.Sometimes

	answering sync.WaitGroup
	mu        sync.Mutex
	waiting   map[transmission]bool
}

// transmission is the same for a datagram and its copy.
type transmission struct {
	from          netip.AddrPort
	authenticator [16]byte
}

func (s *server) take(datagram []byte, from netip.AddrPort) {
	request, err := s.parse(datagram, from.Addr())
	if err != nil {
		s.complaints.Do(func() {
			slog.Warn("a RADIUS packet was dropped; no other is logged for a minute", "from", from, "error", err)
		})
		return
	}
	if request.Code == radius.CodeStatusServer {
		s.answerStatus(request, from)
		return
	}
	id, arrival := transmission{from, request.Authenticator}, time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[id] || len(s.waiting) >= maxWaiting {
		return
	}
	s.waiting[id] = true
	s.answering.Go(func() {
		if _, err := s.intake.Submit(func() ([]byte, error) { return lineOf(request, from.Addr(), arrival, s.vendors) }); err == nil {
			s.answer(request, from)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, id)
	})
}

func (s *server) parse(datagram []byte, from netip.Addr) (*radius.Packet, error) {
	secret, err := s.clients.secretOf(from)
	if err != nil {
		return nil, err
	}
	return parseRequest(datagram, secret)
}

func parseRequest(datagram, secret []byte) (*radius.Packet, error) {
	request, err := radius.Parse(datagram, secret)
	switch {
	case err != nil:
		return nil, err
	case request.Code == radius.CodeStatusServer:
		return request, checkStatusServer(request)
	case request.Code != radius.CodeAccountingRequest:
		return nil, errors.New("it is no Accounting-Request or Status-Server")
	case !radius.IsAuthenticRequest(datagram[:binary.BigEndian.Uint16(datagram[2:])], secret): // the rest is padding
		return nil, errors.New("its authenticator does not fit the secret")
	}
	return request, nil
}

func (s *server) answer(request *radius.Packet, to netip.AddrPort) {
	response := request.Response(radius.CodeAccountingResponse)
	for _, attribute := range request.Attributes {
		if attribute.Type == rfc2865.ProxyState_Type { // by which a proxy finds its request
			response.Add(attribute.Type, attribute.Attribute)
		}
	}
	if datagram, err := response.Encode(); err == nil {
		_, _ = s.socket.WriteToUDPAddrPort(datagram, to) // a lost answer leads to a resend
	}
}

// checkStatusServer verifies the Message-Authenticator, which RFC 5997 requires: this
// request's own authenticator is random, and proves nothing.
func checkStatusServer(request *radius.Packet) error {
	signature, signed := request.Lookup(rfc2869.MessageAuthenticator_Type)
	if !signed {
		return errors.New("it is a Status-Server with no Message-Authenticator")
	}
	signature = bytes.Clone(signature)
	request.Set(rfc2869.MessageAuthenticator_Type, make([]byte, md5.Size))
	blanked, err := request.MarshalBinary()
	if err != nil {
		return err
	}
	mac := hmac.New(md5.New, request.Secret)
	mac.Write(blanked)
	if !hmac.Equal(mac.Sum(nil), signature) {
		return errors.New("its Message-Authenticator does not fit the secret")
	}
	return nil
}

// answerStatus submits nothing, which fails as a request would while the workflow is paused
// or its queue is full. A proxy then keeps to its other servers.
func (s *server) answerStatus(request *radius.Packet, from netip.AddrPort) {
	if _, err := s.intake.Submit(func() ([]byte, error) { return nil, nil }); err == nil {
		s.answer(request, from)
	}
}
