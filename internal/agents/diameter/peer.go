package diameter

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/connect"
)

const (
	// watchdogTime is Tw of RFC 3539.
	watchdogTime = 30 * time.Second
	// lingerTime is how long a peer has to read the last answers, and to close its end.
	lingerTime = 2 * time.Second
	// A peer is not read while its unanswered requests take peerBytes. Each counts requestCost more than its length.
	peerBytes   = 16 << 20
	requestCost = 4 << 10
	// rebooting is a Disconnect-Cause.
	rebooting = 0
)

// errDisconnected ends a connection as the protocol says.
var errDisconnected = errors.New("the peer has asked to disconnect")

// peer is one connection. One goroutine reads it, one writes it, and each accounting request has a worker.
type peer struct {
	*server
	connection net.Conn
	in         *bufio.Reader
	out        chan packet
	room       *semaphore.Weighted
	answering  sync.WaitGroup
	// name is its Origin-Host, once that has been accepted.
	name string

	// mu keeps a new deadline from undoing the one by which a stop ends the reading.
	mu       sync.Mutex
	stopping bool
}

func newPeer(s *server, connection net.Conn) *peer {
	return &peer{
		server: s, connection: connection, in: bufio.NewReaderSize(connection, 64<<10),
		out: make(chan packet, peerBytes/requestCost), room: semaphore.NewWeighted(peerBytes),
	}
}

func (p *peer) serve(ctx context.Context) {
	defer p.connection.Close()
	var writing sync.WaitGroup
	writing.Go(p.write)
	keepReading := context.AfterFunc(ctx, p.stopReading)
	err := p.read(ctx)
	keepReading()
	p.answering.Wait()
	switch {
	case ctx.Err() != nil && p.name != "":
		p.out <- appendNumber(p.request(disconnectPeer), codeDisconnectCause, rebooting)
	case ctx.Err() == nil && !errors.Is(err, errDisconnected) && !errors.Is(err, io.EOF):
		slog.Warn("a Diameter connection was closed", "from", p.connection.RemoteAddr(), "peer", p.name, "error", err)
	}
	close(p.out)
	writing.Wait()
	p.linger()
}

// linger reads on for a moment, since to close with bytes unread would reset the connection and lose the last answers.
func (p *peer) linger() {
	_ = p.connection.SetReadDeadline(time.Now().Add(lingerTime))
	for {
		header, err := p.in.Peek(headerSize)
		if err != nil || packet(header).command() == disconnectPeer && !packet(header).isRequest() {
			return
		}
		_, _ = p.in.Discard(max(packet(header).length(), headerSize)) // the next Peek meets any error
	}
}

func (p *peer) write() {
	buffer := bufio.NewWriterSize(deadlined{p.connection}, 32<<10)
	for next := range p.out {
		_, err := buffer.Write(next.sealed())
		if len(p.out) == 0 {
			runtime.Gosched() // the other answers of its batch can then share the write
		}
		if err == nil && len(p.out) == 0 {
			err = buffer.Flush()
		}
		if err != nil { // what is not answered is sent again
			_ = p.connection.Close()
		}
	}
}

// deadlined gives up on a peer that does not read its answers.
type deadlined struct{ net.Conn }

func (c deadlined) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(connect.Timeout))
	return c.Conn.Write(data)
}

func (p *peer) stopReading() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopping = true
	_ = p.connection.SetReadDeadline(time.Now())
}

// allow gives the peer some time for what is read next.
func (p *peer) allow(limit time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopping {
		_ = p.connection.SetReadDeadline(time.Now().Add(limit))
	}
}

// read takes messages until the connection is to end.
func (p *peer) read(ctx context.Context) error {
	for ctx.Err() == nil {
		header, err := p.awaitHeader(ctx)
		if err != nil {
			return err
		}
		if refused := checkHeader(header); refused != nil {
			p.out <- p.answer(header, nil, refused)
			return refused
		}
		cost := int64(header.length() + requestCost)
		if err := p.room.Acquire(ctx, cost); err != nil {
			return err
		}
		message := make(packet, header.length())
		if p.in.Buffered() < len(message) {
			p.allow(watchdogTime)
		}
		if _, err := io.ReadFull(p.in, message); err != nil {
			return err
		}
		if err := p.take(message, func() { p.room.Release(cost) }); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// awaitHeader returns the next without consuming it. It asks a silent peer once whether it is there.
func (p *peer) awaitHeader(ctx context.Context) (packet, error) {
	if p.name == "" {
		p.allow(connect.Timeout)
		return p.in.Peek(headerSize)
	}
	if p.in.Buffered() < headerSize {
		p.allow(watchdogTime)
	}
	header, err := p.in.Peek(headerSize)
	if !errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
		return header, err
	}
	p.out <- p.request(deviceWatchdog)
	p.allow(2 * watchdogTime)
	return p.in.Peek(headerSize)
}

// checkHeader refuses one after which the next message cannot be found.
func checkHeader(header packet) *refusal {
	switch {
	case header[0] != version:
		return &refusal{result: unsupportedVersion, reason: "the message is not of Diameter version 1"}
	case header.length() < headerSize || header.length() > maxMessage:
		return &refusal{result: invalidMessageLength, reason: fmt.Sprintf("a message has %d bytes to %d MiB, not %d", headerSize, maxMessage>>20, header.length())}
	}
	return nil
}

// take handles a message, and calls done when it holds it no more.
func (p *peer) take(message packet, done func()) error {
	if p.name != "" && message.isRequest() && message.command() == accounting {
		p.answering.Add(1)
		p.workers.run(func() {
			defer p.answering.Done()
			defer done()
			p.out <- p.account(message)
		})
		return nil
	}
	defer done()
	its, refused := parseAVPs(nil, message.body())
	switch {
	case message.isRequest() && message.command() == capabilitiesExchange:
		return p.exchangeCapabilities(message, its, refused)
	case p.name == "":
		return errors.New("its first message is no Capabilities-Exchange-Request")
	case !message.isRequest(): // an answer to a watchdog has done its work by coming
	case message.command() == deviceWatchdog:
		p.out <- p.answer(message, nil, refused)
	case message.command() == disconnectPeer:
		p.answering.Wait()
		p.out <- p.answer(message, nil, nil)
		return errDisconnected
	default:
		p.out <- p.answer(message, its, &refusal{result: commandUnsupported, reason: "weir takes only accounting requests"})
	}
	return nil
}

func (p *peer) exchangeCapabilities(request packet, its avps, refused *refusal) error {
	var name []byte
	if refused == nil {
		name, refused = its.only(codeOriginHost, "Origin-Host", 0)
	}
	switch {
	case refused != nil:
	case !p.admits(string(name)):
		refused = &refusal{result: unknownPeer, reason: fmt.Sprintf("%.255q is not among the peers, or its certificate is another's", name)}
	case !offersAccounting(its):
		refused = &refusal{result: noCommonApplication, reason: "weir takes only accounting, which is the application 3"}
	}
	own, _ := netip.ParseAddrPort(p.connection.LocalAddr().String()) // that of TCP is one
	p.out <- p.answerCapabilities(request, own.Addr().Unmap(), refused)
	if refused != nil {
		return refused
	}
	p.name = string(name)
	return nil
}

func (p *peer) admits(name string) bool {
	if p.CA != "" && p.connection.(*tls.Conn).ConnectionState().PeerCertificates[0].VerifyHostname(name) != nil {
		return false
	}
	return len(p.Peers) == 0 || slices.ContainsFunc(p.Peers, func(allowed string) bool { return strings.EqualFold(allowed, name) })
}
