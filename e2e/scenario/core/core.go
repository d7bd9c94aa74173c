// Package core plays the nodes of a mobile core, which send to the examples diameter-usage and gtpp-gateway.
package core

import (
	"context"
	"net"
	"time"

	"github.com/weir/weir/e2e/scenario"
)

// Senders is by example.
var Senders = map[string]scenario.Sender{"diameter-usage": sendAccounting, "gtpp-gateway": sendCDRs}

// answerTimeout is how long a sender under load waits for an answer.
const answerTimeout = time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return connection, connection.SetDeadline(time.Now().Add(answerTimeout))
}
