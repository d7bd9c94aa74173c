package database

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

func TestAServerThatIsNotVerifiedMustBeInAPrivateNetwork(t *testing.T) {
	// The public addresses are those kept for documentation, and nothing is dialled.
	for address, allowed := range map[string]bool{
		"127.0.0.1:3306": true, "[::1]:3306": true, "10.1.2.3:3306": true, "100.64.0.9:3306": true, "[fd00::1]:3306": true,
		"192.0.2.1:3306": false, "[2001:db8::1]:3306": false, "[::ffff:192.0.2.1]:3306": false,
	} {
		dialled := false
		dial := privateOnly(func(context.Context, string, string) (net.Conn, error) {
			dialled = true
			return nil, nil
		}, "do this")
		_, err := dial(t.Context(), "tcp", address)
		if dialled != allowed || errors.Is(classify(err), agent.ErrFatal) == allowed {
			t.Errorf("%s: dialled %v, with %v", address, dialled, err)
		}
	}
}
