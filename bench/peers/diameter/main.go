// Command diameter is the benchmark's yardstick: a server on go-diameter that answers
// each accounting request at once, and keeps nothing. Its argument is the address.
package main

import (
	"log"
	"os"

	"github.com/fiorix/go-diameter/v4/diam"
	"github.com/fiorix/go-diameter/v4/diam/avp"
	"github.com/fiorix/go-diameter/v4/diam/datatype"
	"github.com/fiorix/go-diameter/v4/diam/sm"
)

func main() {
	settings := &sm.Settings{OriginHost: "peer.localdomain", OriginRealm: "localdomain", ProductName: "peer"}
	machine := sm.New(settings)
	machine.HandleFunc("ACR", func(connection diam.Conn, request *diam.Message) {
		answer := request.Answer(diam.Success)
		for _, a := range request.AVP {
			if a.Code == avp.SessionID || a.Code == avp.AccountingRecordType || a.Code == avp.AccountingRecordNumber {
				answer.AddAVP(a)
			}
		}
		answer.AddAVP(diam.NewAVP(avp.OriginHost, avp.Mbit, 0, settings.OriginHost))
		answer.AddAVP(diam.NewAVP(avp.OriginRealm, avp.Mbit, 0, settings.OriginRealm))
		answer.AddAVP(diam.NewAVP(avp.AcctApplicationID, avp.Mbit, 0, datatype.Unsigned32(diam.BASE_ACCOUNTING_APP_ID)))
		_, _ = answer.WriteTo(connection) // the sender counts what it gets
	})
	log.Fatal(diam.ListenAndServe(os.Args[1], machine, nil))
}
