package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/net/netutil"

	"github.com/weir/weir/pkg/agent"
)

// IsLoopback reports whether only this machine can reach an address that is listened on.
func IsLoopback(address string) (bool, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return false, agent.Mistakef("listen", "expected HOST:PORT or :PORT, not %q", address)
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback(), nil
}

// ServerTLS names the PEM files of a server that speaks TLS, or none.
type ServerTLS struct {
	Cert, Key string
	// CA, if it is set, has the authorities of the certificates that clients must show.
	CA string
}

// Listen opens a TCP address for so many connections at a time.
func Listen(ctx context.Context, address string, connections int, files ServerTLS) (net.Listener, error) {
	config, err := files.config()
	if err != nil {
		return nil, agent.Fatal(err)
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	socket = netutil.LimitListener(socket, connections)
	if config == nil {
		return socket, nil
	}
	return tls.NewListener(socket, config), nil
}

// Serve gives each connection of a socket a goroutine, until ctx ends or the socket fails. It then ends
// their context, and waits for them.
func Serve(ctx context.Context, socket net.Listener, handle func(context.Context, net.Conn)) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { _ = socket.Close() })
	for {
		connection, err := socket.Accept()
		if err != nil {
			return UnlessStopped(ctx, err)
		}
		connections.Go(func() { handle(serving, connection) })
	}
}

// UnlessStopped returns a listening socket's error as an outage, or nil if the end of ctx has caused it.
func UnlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return agent.Outage(err)
	}
}

func (files ServerTLS) config() (*tls.Config, error) {
	if files.Cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	if files.CA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = readAuthorities(files.CA)
	}
	return config, err
}

func readAuthorities(path string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	authorities, err := os.ReadFile(path)
	if err == nil && !pool.AppendCertsFromPEM(authorities) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, err
}

// ParseNetwork reads a network, or an address as the network that has only that.
func ParseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("expected an address or a network, such as 192.0.2.7 or 192.0.2.0/24, not %q", text)
	}
	return network, nil
}
