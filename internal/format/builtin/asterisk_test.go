package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/formattest"
)

const (
	// call has the 16 columns that cdr_csv always writes.
	call = `"acct-0007","02079460123","+33155500199","outbound","""Desk 123"" <02079460123>","PJSIP/123-0000002a","PJSIP/trunk-0000002b",` +
		`"Dial","PJSIP/+33155500199@trunk,60,tT","2026-06-01 09:00:00","2026-06-01 09:00:05","2026-06-01 09:02:05",125,120,"ANSWERED","DOCUMENTATION"`
	usualCall = call + `,"1780300800.42",""` + "\n"
	header    = "accountcode,src,dst,dcontext,clid,channel,dstchannel,lastapp,lastdata,start,answer,end,duration,billsec,disposition,amaflags"

	customCall = `"""Ann"" <101>","101","102","office","PJSIP/101-01","PJSIP/102-02","Dial","PJSIP/102",` +
		`"2026-06-01 09:00:00","","2026-06-01 09:00:30","30","0","NO ANSWER","DOCUMENTATION","sales","1780300800.7","",9` + "\n"
	customColumns = "clid,src,dst,dcontext,channel,dstchannel,lastapp,lastdata,start,answer,end,duration,billsec,disposition,amaflags,accountcode,uniqueid,userfield,sequence"
	customRead    = `Asterisk{accountcode: "sales", src: "101", dst: "102", dcontext: "office", clid: "\"Ann\" <101>", …` +
		`start: 2026-06-01T08:00:00Z, end: 2026-06-01T08:00:30Z, duration: 30, billsec: 0, …uniqueid: "1780300800.7", userfield: "", sequence: 9}`
)

func TestMain(m *testing.M) { formattest.Main(m) }

func decoder(t formattest.T, columns string) format.Decoder {
	t.Helper()
	options := format.ReadOptions{Timezone: "Europe/London"}
	if columns != "" {
		options.Columns = strings.Split(columns, ",")
	}
	return formattest.NewDecoder(t, builtin.Asterisk, nil, options)
}

func TestACallHasEveryFieldInItsPlace(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, ""), usualCall),
		`1: Asterisk{accountcode: "acct-0007", src: "02079460123", dst: "+33155500199", dcontext: "outbound", clid: "\"Desk 123\" <02079460123>", `+
			`channel: "PJSIP/123-0000002a", dstchannel: "PJSIP/trunk-0000002b", lastapp: "Dial", lastdata: "PJSIP/+33155500199@trunk,60,tT", `+
			`start: 2026-06-01T08:00:00Z, answer: 2026-06-01T08:00:05Z, end: 2026-06-01T08:02:05Z, duration: 125, billsec: 120, `+
			`disposition: "ANSWERED", amaflags: "DOCUMENTATION", uniqueid: "1780300800.42", userfield: ""}`)
}

func TestEachLineTellsItsOwnLayout(t *testing.T) {
	var source string
	var want []string
	for i, c := range []struct{ added, fields string }{
		{``, ``},
		{`,"1780300800.1"`, `, uniqueid: "1780300800.1"`},
		{`,"pbx-2-1780300800.1"`, `, uniqueid: "pbx-2-1780300800.1"`},
		{`,"12.50"`, `, userfield: "12.50"`},
		{`,""`, `, userfield: ""`},
		{`,"own-id","vip"`, `, uniqueid: "own-id", userfield: "vip"`},
		{`,"","vip"`, `, userfield: "vip"`},
		{`,"","1780300800.1",3`, `, peeraccount: "", linkedid: "1780300800.1", sequence: 3`},
		{`,"1780300800.2","p","1780300800.1",3`, `, uniqueid: "1780300800.2", peeraccount: "p", linkedid: "1780300800.1", sequence: 3`},
		{`,"vip","p","1780300800.1",3`, `, userfield: "vip", peeraccount: "p", linkedid: "1780300800.1", sequence: 3`},
		{`,"1780300800.2","vip","p","",3`, `, uniqueid: "1780300800.2", userfield: "vip", peeraccount: "p", linkedid: "", sequence: 3`},
	} {
		source += call + c.added + "\n"
		want = append(want, fmt.Sprintf(`%d: Asterisk{…amaflags: "DOCUMENTATION"%s}`, i+1, c.fields))
	}
	formattest.Expect(t, formattest.Read(decoder(t, ""), source), want...)
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct{ old, new, want string }{
		"letters in billsec":   {",120,", ",abc,", `billsec: "abc" is not a whole number…`},
		"no start":             {`"2026-06-01 09:00:00"`, ``, `start: expected time but found nothing…`},
		"no such day":          {"06-01 09:00:00", "06-31 09:00:00", `start: "2026-06-31 09:00:00" is not a time…`},
		"a stray quote":        {`"Dial"`, `"Di"al"`, `column 8, …goes on after its closing quote`},
		"a lost first quote":   {`"acct`, `acct`, `column 1, …has a quote but does not start with one`},
		"an open quote":        {`42",""`, `42","`, `column 18, …opens a quote that is not closed`},
		"too few columns":      {`,"DOCUMENTATION","1780300800.42",""`, ``, `expected 16 to 21 columns but found 15…`},
		"too many columns":     {`42",""`, `42",,,,,x`, `expected 16 to 21 columns but found 22…`},
		"a spreadsheet's dst":  {`"+33155500199"`, `3.31555E+10`, `dst: "3.31555E+10" is in scientific notation…`},
		"a padded disposition": {`"ANSWERED"`, ` ANSWERED`, `disposition: " ANSWERED" has spaces round it…`},
		"semicolons":           {usualCall, strings.ReplaceAll(usualCall, ",", ";"), `…set separator: ";"`},
		"a title":              {usualCall, "June calls,,,\n", `…"June calls"; if it is a title, set skip_lines`},
	} {
		t.Run(name, func(t *testing.T) {
			bad := strings.Replace(usualCall, c.old, c.new, 1)
			got := formattest.Read(decoder(t, ""), usualCall+bad+usualCall)
			formattest.Expect(t, got, "1: Asterisk{…}", "2: BAD_RECORD: "+c.want, "3: Asterisk{…}")
			if got[1].Bytes != bad || got[1].Bad.Offset != int64(len(usualCall)) {
				t.Errorf("kept %q from offset %d", got[1].Bytes, got[1].Bad.Offset)
			}
		})
	}
}

func TestBytesThatAreNotUTF8DoNotCostTheCall(t *testing.T) {
	got := formattest.Read(decoder(t, ""), strings.Replace(usualCall, "Desk", "\xa5\xa5", 1))
	formattest.Expect(t, got, `1: Asterisk{…clid: "\"\xa5\xa5 123\" <02079460123>"…}`)
}

func TestAnotherOrderIsNeverMisread(t *testing.T) {
	for name, line := range map[string]string{
		"cdr_custom's sample":       customCall,
		"the same with no name":     strings.Replace(customCall, `"""Ann"" <101>"`, `"101"`, 1),
		"clid first":                strings.Replace(usualCall, `"acct-0007"`, `"""Ann"" <101>"`, 1),
		"amaflags first":            strings.Replace(usualCall, `"ANSWERED","DOCUMENTATION"`, `"DOCUMENTATION","ANSWERED"`, 1),
		"userfield before uniqueid": call + `,"vip","1780300800.1"`,
		"sequence after userfield":  call + `,"1780300800.1","vip",3`,
	} {
		t.Run(name, func(t *testing.T) {
			formattest.Expect(t, formattest.Read(decoder(t, ""), line), "1: BAD_RECORD: …set columns)")
		})
	}
}

func TestARefusedFirstLineIsReadOnceTheColumnsAreSet(t *testing.T) {
	refused := formattest.Read(decoder(t, ""), customCall)[0]
	formattest.Expect(t, formattest.Replay(decoder(t, customColumns), refused), "1: "+customRead)
}

func TestAHeaderNamesTheColumnsBelowIt(t *testing.T) {
	source := usualCall + strings.ToUpper(customColumns) + "\n" + customCall
	for cut := range len(source) {
		formattest.Expect(t, formattest.ReadGrowing(t, decoder(t, ""), source, cut), `1: Asterisk{accountcode: "acct-0007"…`, "3: "+customRead)
	}
	formattest.Expect(t, formattest.Read(decoder(t, customColumns), customColumns+"\n"+customCall), "2: "+customRead)
}

func TestTheTimesThatTheCDRTableLacksFollowFromItsSeconds(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, builtin.Asterisk, "March\n"+
		"calldate;clid;src;dst;dcontext;channel;dstchannel;lastapp;lastdata;duration;billsec;disposition;amaflags;accountcode\n"+
		"27.03.2026 09:12:04;;101;102;;;;;;37;31;ANSWERED;3;\n"+
		"27.03.2026 09:13:00;;101;102;;;;;;9;0;BUSY;3;\n"),
		"3: …start: 2026-03-27T09:12:04Z, answer: 2026-03-27T09:12:10Z, end: 2026-03-27T09:12:41Z…",
		"4: …start: 2026-03-27T09:13:00Z, end: 2026-03-27T09:13:09Z…")
}

func TestMasterCSVIsReadAsASpreadsheetSavesIt(t *testing.T) {
	const row = ";101;02079460555;out;Desk;a;b;Dial;x,300;27/03/2026 09:12;27/03/2026 09:12;27/03/2026 09:13;37;31;ANSWERED;DOCUMENTATION;"
	formattest.Expect(t, formattest.ReadChecked(t, builtin.Asterisk, row+"1774602724.1;\r\n"+row+"1774602724;\r\n"),
		`1: …lastdata: "x,300", start: 2026-03-27T09:12:00Z…`, `2: BAD_RECORD: uniqueid: "1774602724" was saved as a number…`)
}

func TestSpacesAfterSeparatorsAndOneAtTheEndChangeNothing(t *testing.T) {
	want := formattest.Records(t, builtin.Asterisk, usualCall)[0].String()
	typed := strings.ReplaceAll(usualCall, `","`, `", "`)
	typed = strings.Replace(typed, `,125,120,"ANSWERED"`, `, 125, 120, ANSWERED`, 1)
	for _, source := range []string{typed, strings.Replace(usualCall, "\n", ",\n", 1)} {
		formattest.Expect(t, formattest.ReadChecked(t, builtin.Asterisk, source+source), "1: "+want, "2: "+want)
	}
}

func TestAHeaderThatCannotBeFollowedFailsTheSource(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, ""), strings.Replace(header, "start", "begun", 1)+"\n"+call),
		`failed: line 1: in the header: expected a column "start"; set columns…`)
	formattest.Expect(t, formattest.Read(decoder(t, header), strings.Replace(header, "src,dst", "dst,src", 1)+"\n"+call),
		`failed: line 1: the header has dst in column 2, but the columns setting has it in column 3…`)
}

func TestMistakesInTheColumnsAreNamed(t *testing.T) {
	for columns, want := range map[string]string{
		header + ",uniqeid":                        `columns.16: Asterisk has no field "uniqeid"; did you mean "uniqueid"?…`,
		header + ",SRC":                            `columns: columns 2 and 17, "src" and "SRC", are both the field src…`,
		strings.Replace(header, "billsec", "-", 1): `columns: no column is named "billsec", which Asterisk requires`,
	} {
		_, err := builtin.Asterisk.NewDecoder(nil, format.ReadOptions{Columns: strings.Split(columns, ",")})
		if !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadingACallAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(5000, formattest.Endless(t, decoder(t, ""), "", usualCall)); n != 0 {
		t.Errorf("%v allocations for each call", n)
	}
}

func TestAnyMixtureKeepsTheContract(t *testing.T) {
	mixture := formattest.Pieces(call, usualCall, customCall, header+"\n", customColumns+"\n", "\n", "\r\n", `"`, ",", "\uFEFF")
	rapid.Check(t, func(t *rapid.T) {
		source := mixture.Draw(t, "source")
		formattest.CheckContract(t, decoder(t, ""), source, formattest.DrawCuts(t, source)...)
	})
}

func FuzzRead(f *testing.F) {
	f.Add(usualCall+customCall, uint(300))
	f.Add(header+"\n"+call, uint(7))
	d := decoder(f, "")
	f.Fuzz(func(t *testing.T, source string, cut uint) {
		formattest.CheckContract(t, d, source, int(cut%uint(len(source)+1)))
	})
}

func BenchmarkRead(b *testing.B) {
	read := formattest.Endless(b, decoder(b, ""), "", usualCall)
	b.SetBytes(int64(len(usualCall)))
	for b.Loop() {
		read()
	}
}
