package database

import (
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// classifyNetwork marks a fault of the network as transient, and a certificate that is not
// trusted as fatal. It leaves any other error as it is.
func classifyNetwork(err error) error {
	_, onTheWay := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, agent.ErrFatal):
		return err
	case connect.IsUntrusted(err):
		return agent.Fatal(err)
	case onTheWay, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return agent.Outage(err)
	}
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return agent.Outage(err)
	}
	return err
}
