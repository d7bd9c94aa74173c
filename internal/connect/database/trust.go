package database

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/weir/weir/pkg/agent"
)

// sharedSpace is private in effect: carriers, overlay networks and some clouds number their hosts from it.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate() && !sharedSpace.Contains(address)
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// privateOnly guards a connection that does not verify its server, and has not been told that it
// need not. Beyond a private network, others could read its password and its records.
func privateOnly(dial dialer, remedy string) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if network == "unix" {
			return dial(ctx, network, address)
		}
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(found, isPublic) {
			return nil, agent.Fatal(fmt.Errorf("%s is a public address, and nothing verifies the server; give the connection a ca, or %s", host, remedy))
		}
		return dial(ctx, network, address)
	}
}
