package builtin_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/formattest"
)

const freeswitchCall = `"Ann","0101","442079460123","default","2026-06-01 09:00:00","","2026-06-01 09:00:30","30","0","NO_ANSWER","","","sales","PCMA","PCMA"` + "\n"

func TestFreeSWITCHIsReadInTheOrderOfItsTemplate(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.FreeSWITCH, freeswitchCall+strings.Replace(freeswitchCall, "442079460123", "4.42079E+11", 1)),
		`1: FreeSWITCH{caller_id_name: "Ann", caller_id_number: "0101", destination_number: "442079460123", context: "default", start_stamp: 2026-06-01T09:00:00Z, `+
			`end_stamp: 2026-06-01T09:00:30Z, duration: 30, billsec: 0, hangup_cause: "NO_ANSWER", bleg_uuid: "", accountcode: "sales", read_codec: "PCMA", write_codec: "PCMA"}`,
		"2: BAD_RECORD: destination_number: …scientific notation…")
}

const cucmFile = `"cdrRecordType","globalCallID_callManagerId","globalCallID_callId","origLegCallIdentifier","dateTimeOrigination","callingPartyNumber",` +
	`"newInThisVersion","originalCalledPartyNumber","finalCalledPartyNumber","dateTimeConnect","dateTimeDisconnect","pkid","duration"` + "\n" +
	"INTEGER,INTEGER,INTEGER,INTEGER,INTEGER,VARCHAR(50),INTEGER,VARCHAR(50),VARCHAR(50),INTEGER,INTEGER,UNIQUEIDENTIFIER,INTEGER\n" +
	`1,2,3,4,1780300800,"0101",9,"102","103",0,1780300830,"id",0` + "\n"

func TestCUCMIsReadByTheNamesOfItsColumns(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.CUCM, cucmFile),
		`3: CUCM{…dateTimeOrigination: 2026-06-01T08:00:00Z, callingPartyNumber: "0101", …"103", dateTimeDisconnect: 2026-06-01T08:00:30Z, pkid: "id", duration: 0}`)
}

var (
	halfHours = "200,NMI1,E1,1,E1,N1,M1,kWh,30,\n300,20260601," + strings.Repeat("1.5,", 48) + "V,,,20260602010000\n400,1,48,F14,76,\n"
	nem12File = "100,NEM12,202606020300,FROM,TO\n" + halfHours + "200,NMI2,B1,,B1,,,kWh,15,\n300,20260601," + strings.Repeat("2,", 96) + "A,,,,\n500,O,S01,,\n900,,,\n"
)

func TestANEM12RowBelongsToTheMeterAboveIt(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.NEM12, nem12File),
		`3: NEM12Day{from_participant: "FROM", to_participant: "TO", nmi: "NMI1", …interval_length: 30, indicator: "300", date: 2026-05-31T14:00:00Z, values: [1.5, …], quality_method: "V", updated: 2026-06-01T15:00:00Z}`,
		`4: NEM12Event{nmi: "NMI1", nmi_suffix: "E1", date: 2026-05-31T14:00:00Z, indicator: "400", start_interval: 1, end_interval: 48, quality_method: "F14", reason_code: 76}`,
		`6: NEM12Day{…nmi: "NMI2", …values: [`+strings.Repeat("2, ", 95)+`2], quality_method: "A"}`,
		`7: NEM12Transaction{nmi: "NMI2", nmi_suffix: "B1", indicator: "500", code: "O", service_order: "S01"}`)
}

func TestANEM12FileNeedsNo100Row(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.NEM12, halfHours+"900\n"), `2: NEM12Day{from_participant: "", to_participant: "", nmi: "NMI1"…`, "3: NEM12Event…")
}

func TestANEM12DayWithAValueTooManyOrTooFewIsBad(t *testing.T) {
	for _, values := range []string{"1.5,1.5,V", "V"} {
		source := "100,NEM12,202606020300,FROM,TO\n" + halfHours + strings.Replace(halfHours[strings.Index(halfHours, "300"):], "1.5,V", values, 1) + "900\n"
		formattest.Expect(t, formattest.ReadChecked(t, builtin.NEM12, source),
			"3: NEM12Day…", "4: NEM12Event…", "5: BAD_RECORD: …", "6: BAD_RECORD: there is no sound NEM12Day row above this NEM12Event row")
	}
}

const detail = "Mon Jun  1 09:00:00 2026\n\tAcct-Status-Type = Stop\n\tUser-Name = \"ann\"\n\tNAS-IP-Address = 192.0.2.1\n" +
	"\tAcct-Input-Octets = 4000000000\n\tCisco-AVPair = \"a=1\"\n\tCisco-AVPair = \"b=2\"\n\tTimestamp = 1780300800\n"

func TestRADIUSKeepsEveryAttribute(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.RADIUSDetail, detail),
		`1: RADIUS{received: "Mon Jun  1 09:00:00 2026", Acct-Status-Type: "Stop", User-Name: "ann", NAS-IP-Address: 192.0.2.1, `+
			`Acct-Input-Octets: 4000000000, Timestamp: 2026-06-01T08:00:00Z, other: {"Cisco-AVPair": ["a=1", "b=2"]}}`)
}

func TestEachFormatReadsWhatItWrites(t *testing.T) {
	for source, f := range map[string]format.Format{
		call + `,"1780300800.2","vip","p","",3`: builtin.Asterisk, freeswitchCall: builtin.FreeSWITCH, cucmFile: builtin.CUCM, nem12File: builtin.NEM12, detail: builtin.RADIUSDetail,
	} {
		want := formattest.Records(t, f, source)[0]
		if got := formattest.Records(t, f, formattest.Must(formattest.Write(f, 1, want))); len(got) != 1 || got[0].String() != want.String() {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func FuzzReadTheOthers(f *testing.F) {
	formattest.FuzzSources(f, []string{freeswitchCall, cucmFile, nem12File, detail}, builtin.FreeSWITCH, builtin.CUCM, builtin.NEM12, builtin.RADIUSDetail)
}
