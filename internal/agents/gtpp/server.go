package gtpp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/connect"
)

const (
	maxConnections = 256
	// waitingBytes bounds the memory of a flood, even if the queue's limit does not. Each request counts requestCost more than its length.
	waitingBytes = 64 << 20
	requestCost  = 4 << 10
	// socketBytes holds a burst of some thousand packets, if the system allows it.
	socketBytes = 4 << 20
)

// server carries requests to a gateway, and its responses back.
type server struct {
	gateway
	networks   []netip.Prefix
	room       *semaphore.Weighted
	complaints rate.Sometimes
}

func newServer(g gateway, networks []netip.Prefix) *server {
	return &server{gateway: g, networks: networks, room: semaphore.NewWeighted(waitingBytes), complaints: rate.Sometimes{Interval: time.Minute}}
}

func (s *server) complain(from netip.Addr, cause error) {
	s.complaints.Do(func() {
		slog.Warn("a GTP' packet was dropped; no other is logged for a minute", "from", from, "error", cause)
	})
}

var errStranger = errors.New("its sender is not among the peers")

func (s *server) admits(sender netip.Addr) bool {
	if len(s.networks) > 0 && !slices.ContainsFunc(s.networks, func(network netip.Prefix) bool { return network.Contains(sender) }) {
		s.complain(sender, errStranger)
		return false
	}
	return true
}

func senderOf(from netip.AddrPort) netip.Addr { return from.Addr().Unmap().WithZone("") }

// handle responds to a packet if it can. A response that is lost leads to a resend.
func (s *server) handle(packet []byte, sender netip.Addr, send func(response []byte)) {
	defer s.room.Release(int64(len(packet) + requestCost))
	r, err := parseRequest(packet)
	if err != nil {
		s.complain(sender, err)
	} else if response := s.respond(sender, r); response != nil {
		send(response)
	}
}

func (s *server) serveUDP(ctx context.Context, socket *net.UDPConn) error {
	var answering sync.WaitGroup
	defer answering.Wait()
	_ = socket.SetReadBuffer(socketBytes) // a smaller one only leads to more resends
	defer context.AfterFunc(ctx, func() { _ = socket.SetReadDeadline(time.Now()) })()
	datagram := make([]byte, maxPacket)
	for {
		size, from, err := socket.ReadFromUDPAddrPort(datagram)
		if err != nil {
			return connect.UnlessStopped(ctx, err)
		}
		if !s.admits(senderOf(from)) || !s.room.TryAcquire(int64(size+requestCost)) {
			continue
		}
		packet := bytes.Clone(datagram[:size])
		answering.Go(func() {
			s.handle(packet, senderOf(from), func(response []byte) { _, _ = socket.WriteToUDPAddrPort(response, from) })
		})
	}
}

func (s *server) serveConnection(ctx context.Context, connection net.Conn) {
	defer connection.Close()
	sender := senderOf(connection.RemoteAddr().(*net.TCPAddr).AddrPort())
	if !s.admits(sender) {
		return
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	defer context.AfterFunc(ctx, func() { _ = connection.SetReadDeadline(time.Now()) })()
	send := func(response []byte) {
		_ = connection.SetWriteDeadline(time.Now().Add(connect.Timeout))
		if _, err := connection.Write(response); err != nil {
			_ = connection.Close()
		}
	}
	in := bufio.NewReader(connection)
	for {
		packet, err := readPacket(in)
		if errors.Is(err, errNotPrime) {
			s.complain(sender, err)
		}
		if err != nil || s.room.Acquire(ctx, int64(len(packet)+requestCost)) != nil {
			return
		}
		answering.Go(func() { s.handle(packet, sender, send) })
	}
}

func readPacket(in *bufio.Reader) ([]byte, error) {
	header, err := in.Peek(shortHeader)
	if err != nil {
		return nil, err
	}
	size, err := measure(header)
	if err != nil {
		return nil, err
	}
	packet := make([]byte, size)
	_, err = io.ReadFull(in, packet)
	return packet, err
}
