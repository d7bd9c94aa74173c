//go:build cluster

package connectors

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os/exec"
	"testing"

	"github.com/fiorix/go-diameter/v4/diam"
	"github.com/fiorix/go-diameter/v4/diam/avp"
	"github.com/fiorix/go-diameter/v4/diam/datatype"
	"github.com/fiorix/go-diameter/v4/diam/dict"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario/core"
)

func (g gateway) expectResult(connection net.Conn, request *diam.Message, want uint32) {
	g.Helper()
	if got, err := core.Ask(connection, request); got != want {
		g.Fatalf("got %d, not %d, and %v for %v", got, want, err, request)
	}
}

func (g gateway) expectClosed(connection net.Conn) {
	g.Helper()
	if rest, err := io.ReadAll(connection); len(rest) > 0 || err != nil {
		g.Errorf("the connection goes on with % x: %v", rest, err)
	}
}

func TestErlangsDiameterSendsAccounting(t *testing.T) {
	g := newGateway(t, "diameter-usage", ", peers: [PGW.example.org]")
	p := g.listen("")
	_, port, _ := net.SplitHostPort(g.address)
	said, err := exec.CommandContext(t.Context(), "escript", "testdata/accounting.escript", port).CombinedOutput()
	if want := "answer 0 2001 []\nanswer 1 2001 []\nanswer 1 2001 []\n"; err != nil || string(said) != want {
		t.Errorf("%v: %s", err, said)
	}
	g.interrupt(p)
	g.expectRows("pgw;1,0,start,2040-03-27T09:00:00Z,pgw.example.org,zoë,,,,0,0\n", "pgw;1,1,stop,2040-03-27T09:00:00Z,pgw.example.org,zoë,,,,0,0\n")
}

func TestGroupedAndVendorAVPsBecomeFields(t *testing.T) {
	g := newGateway(t, "diameter-usage", ", avps: [{name: User-Name, vendor: 9999, code: 1, type: UTF8String}]")
	p := g.listen("")
	connection := g.dial("tcp")
	g.expectResult(connection, core.Capabilities("pgw", 3), diam.Success)
	volume := func(in, out uint64) *diam.AVP {
		return core.Group(avp.ServiceDataContainer, core.Vendor3GPP,
			core.Base(avp.AccountingInputOctets, datatype.Unsigned64(in)), core.Base(avp.AccountingOutputOctets, datatype.Unsigned64(out)))
	}
	imsi := core.Group(avp.SubscriptionID, 0,
		core.Base(avp.SubscriptionIDType, datatype.Enumerated(1)), core.Base(avp.SubscriptionIDData, datatype.UTF8String("00101")))
	service := core.Group(avp.ServiceInformation, core.Vendor3GPP, imsi,
		core.Group(avp.PSInformation, core.Vendor3GPP, volume(1, 5<<30), core.Base(avp.CalledStationID, datatype.UTF8String("ims")), volume(2, 3)))
	g.expectResult(connection, core.Accounting("a", 0, service, diam.NewAVP(1, avp.Mbit, 9999, datatype.UTF8String("own"))), diam.Success)
	g.expectResult(connection, core.Accounting("a", 0), diam.Success)
	g.expectResult(connection, core.Request(diam.DeviceWatchdog, 0, "pgw"), diam.Success)
	g.expectResult(connection, core.Request(diam.CreditControl, 4, "pgw"), diam.CommandUnsupported)
	g.expectResult(connection, core.Request(diam.Accounting, 3, "pgw"), diam.MissingAVP)

	g.interrupt(p)
	if last, err := diam.ReadMessage(connection, dict.Default); err != nil || last.Header.CommandCode != diam.DisconnectPeer {
		t.Errorf("the last message is %v: %v", last, err)
	}
	g.expectRows("a,0,interim,2026-03-27T09:00:00Z,pgw,own,,00101,ims,3,5368709123\n")
	g.expectSaid(g.weir("ecs", "show", "1"), "refused with 5")
}

func TestOnlyAPeerThatProvesItsNameMayConnect(t *testing.T) {
	certificate, err := local.NewCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	g := newGateway(t, "diameter-usage",
		fmt.Sprintf(", peers: [localhost, pgw], cert: %q, key: %q, ca: %q", certificate.CertFile, certificate.KeyFile, certificate.CAFile))
	p := g.listen("")
	config, err := certificate.ClientConfig()
	g.must(err)
	config.ServerName = "localhost"
	nameless := config.Clone()
	nameless.Certificates = nil
	if _, err := core.Ask(tls.Client(g.dial("tcp"), nameless), core.Capabilities("localhost", 3)); err == nil {
		t.Error("a peer with no certificate was answered")
	}
	for request, result := range map[*diam.Message]uint32{
		core.Capabilities("pgw", 3): diam.UnknownPeer, core.Capabilities("127.0.0.1", 3): diam.UnknownPeer, core.Capabilities("localhost", 4): diam.NoCommonApplication,
	} {
		connection := tls.Client(g.dial("tcp"), config)
		g.expectResult(connection, request, result)
		g.must(connection.CloseWrite())
		g.expectClosed(connection)
	}
	connection := tls.Client(g.dial("tcp"), config)
	g.expectResult(connection, core.Capabilities("localhost", 3), diam.Success)
	g.expectResult(connection, core.Accounting("a", 0), diam.Success)
	g.expectResult(connection, core.Request(diam.DisconnectPeer, 0, "localhost"), diam.Success)
	g.must(connection.Close())
	g.interrupt(p)
	g.expectRows("a,0,interim,2026-03-27T09:00:00Z,pgw,,,,,0,0\n")
}
