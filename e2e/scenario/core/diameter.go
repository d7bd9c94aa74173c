package core

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/fiorix/go-diameter/v4/diam"
	"github.com/fiorix/go-diameter/v4/diam/avp"
	"github.com/fiorix/go-diameter/v4/diam/datatype"
	"github.com/fiorix/go-diameter/v4/diam/dict"
)

// Vendor3GPP is its Vendor-Id.
const Vendor3GPP = 10415

// Base returns an AVP with no vendor.
func Base(code uint32, data datatype.Type) *diam.AVP { return diam.NewAVP(code, avp.Mbit, 0, data) }

// Group returns a grouped AVP.
func Group(code, vendor uint32, members ...*diam.AVP) *diam.AVP {
	return diam.NewAVP(code, avp.Mbit, vendor, &diam.GroupedAVP{AVP: members})
}

// Request returns one from a host, with some AVPs before that.
func Request(command, application uint32, host string, avps ...*diam.AVP) *diam.Message {
	m := diam.NewRequest(command, application, dict.Default)
	for _, a := range append(avps, Base(avp.OriginHost, datatype.DiameterIdentity(host)), Base(avp.OriginRealm, datatype.DiameterIdentity("example.org"))) {
		m.AddAVP(a)
	}
	return m
}

// Capabilities returns the first request of a host that offers an application.
func Capabilities(host string, application uint32) *diam.Message {
	return Request(diam.CapabilitiesExchange, 0, host, Base(avp.AcctApplicationID, datatype.Unsigned32(application)))
}

// Accounting returns an interim record of 27 March 2026, 09:00.
func Accounting(session string, number uint32, more ...*diam.AVP) *diam.Message {
	return Request(diam.Accounting, diam.BASE_ACCOUNTING_APP_ID, "pgw", append([]*diam.AVP{
		Base(avp.SessionID, datatype.UTF8String(session)),
		Base(avp.AccountingRecordType, datatype.Enumerated(3)),
		Base(avp.AccountingRecordNumber, datatype.Unsigned32(number)),
		Base(avp.EventTimestamp, datatype.Time(time.Date(2026, 3, 27, 9, 0, 0, 0, time.UTC))),
	}, more...)...)
}

// Ask sends a request, and returns the Result-Code of its answer.
func Ask(connection net.Conn, request *diam.Message) (uint32, error) {
	if _, err := request.WriteTo(connection); err != nil {
		return 0, err
	}
	answer, err := diam.ReadMessage(connection, dict.Default)
	if err != nil {
		return 0, err
	}
	result, err := answer.FindAVP(avp.ResultCode, 0)
	if err != nil || answer.Header.HopByHopID != request.Header.HopByHopID {
		return 0, fmt.Errorf("%v is no answer to %v", answer, request)
	}
	return uint32(result.Data.(datatype.Unsigned32)), nil
}

func sendAccounting(ctx context.Context, address string, number int64) []string {
	connection, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil
	}
	defer connection.Close()
	for _, request := range []*diam.Message{Capabilities("pgw", diam.BASE_ACCOUNTING_APP_ID), Accounting(fmt.Sprint("s", number/3), uint32(number%3))} {
		if result, _ := Ask(connection, request); result != diam.Success {
			return nil
		}
	}
	return []string{fmt.Sprintf("s%d,%d,interim,2026-03-27T09:00:00Z,pgw,,,,,0,0\n", number/3, number%3)}
}
