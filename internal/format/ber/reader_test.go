package ber_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format/formattest"
)

func TestManyRecordsAndFiller(t *testing.T) {
	const file = "A1 06 80 01 07 81 01 3C FF FF A1 04 80 02 00 FF 00 00 00"
	expect(t, mustLoad(t, rec, "type: Rec\nfiller: [FF, 00]"), file, "0: Rec{id: 7, secs: 60}", "10: Rec{id: 255}")
	expect(t, mustLoad(t, rec, "type: Rec"), file, "0: Rec{id: 7, secs: 60}",
		"failed: offset 8: expected Rec; if FF fills the space between records, set filler to it; found FF FF A1…")
}

func TestABadRecordCostsOnlyItselfIfItsEndIsKnown(t *testing.T) {
	f := mustLoad(t, rec, "type: Rec")
	expect(t, f, "A1 03 80 05 07  A2 00  A1 03 80 01 09",
		"0: BAD_RECORD: the element is longer than what holds it; found 80 05 07 at offset 2", "5: BAD_RECORD: expected the tag [1]…", "7: Rec{id: 9}")
	expect(t, f, "A1 03 80 01 07  A1 09 80 01 08", "0: Rec{id: 7}", "failed: offset 5: the file ends within Rec; found A1 09 80 01 08")
	expect(t, f, "A1 80 80 80 00 00", "failed: offset 0: the end of Rec cannot be found: the length is malformed…")
	expect(t, f, "A1 88 7F FF FF FF FF FF FF FF", "failed: offset 0: …the length is beyond that of any file…")
	expect(t, f, "BF 8F FF FF FF FF 00 00", "failed: offset 0: …the tag is malformed…")
	expect(t, f, "")
}

func TestAFrameRoundEachRecord(t *testing.T) {
	const file = "00 05 01 02 03 A1 03 80 01 07  00 05 01 02 03 A1 09 80 01 08  00 05 01 02 03 A1 03 80 01 09"
	for _, filler := range []string{"", "filler: [00, FF]"} {
		outcomes := expect(t, mustLoad(t, rec, "type: Rec\nframe: {size: 5}\n"+filler), file, "0: Rec{id: 7}",
			"10: BAD_RECORD: the record overruns the 5 bytes that its frame gives it; found A1 09 80 01 08 at offset 15", "20: Rec{id: 9}")
		if outcomes[1].Bytes != unhex(file)[10:20] {
			t.Errorf("the bad record is % X", outcomes[1].Bytes)
		}
	}
}

func TestVendorsFrames(t *testing.T) {
	const settings = "type: Rec\nfile_header: 3\nframe: {size: 3, length_at: 1, little_endian: true, inclusive: true}\n"
	const file = "AA BB CC  00 0A 00 A1 03 80 01 07 FF FF  00 00 FF  00 08 00 A1 03 80 01 08  00"
	padded, plain := mustLoad(t, rec, settings+"filler: [FF, 00]"), mustLoad(t, rec, settings)
	outcomes := expect(t, padded, file, "3: Rec{id: 7}", "16: Rec{id: 8}")
	expect(t, plain, file, "3: BAD_RECORD: the frame goes on after its record; if the rest only fills it, set filler; found FF FF at offset 11", "failed: offset 13: the file ends within a frame…")
	expect(t, plain, "AA BB CC 00 00 00", "failed: offset 3: the frame has no room for a record…")
	expect(t, plain, "AA", "failed: offset 0: the file ends within its header…")
	if got, err := write(plain, outcomes[0].Record); err != nil || got != unhex("00 00 00  00 08 00 A1 03 80 01 07") {
		t.Errorf("wrote % X, %v", got, err)
	}
}

func TestFilesOfTS32297(t *testing.T) {
	f := mustLoad(t, rec, "type: Rec\nframing: ts32297")
	file := func(length, records int, rest string) string {
		return fmt.Sprintf("%08X 00000036 E0 E0 %016X %08X %064X", length, 0, records, 0) + rest
	}
	// Release 8, release 15 with its extra byte, and a record in PER.
	const records = "0005 A0 27 A1 03 80 01 07  0005 E0 27 05 A1 03 80 01 08  0001 A0 47 00"
	read := []string{"54: Rec{id: 7}", "63: Rec{id: 8}", "73: BAD_RECORD: the record's header says that it is not in BER; found 00 01 A0 47 00 at offset 73"}
	expect(t, f, file(78, 3, records), read...)
	expect(t, f, file(78, 4, records), append(read, "failed: offset 78: the file's header says 4 records in 78 bytes, but there are 3 in 78")...)
	expect(t, f, file(90, 3, records), append(read, "failed: offset 78: the file's header says 3 records in 90 bytes…")...)
	expect(t, f, file(54, 0, ""))
	expect(t, f, "")
	expect(t, f, strings.Repeat("A1 03 80 01 07", 12), "failed: offset 0: expected the header of TS 32.297…check framing…")
}

const batch = rec + `
	File ::= CHOICE { batch [0] Batch, notice [1] NULL, ... }
	Batch ::= SEQUENCE { head [0] Head OPTIONAL, note [1] NULL OPTIONAL, list [2] EXPLICIT SEQUENCE OF Rec OPTIONAL, count [3] INTEGER OPTIONAL, ... }
	Head ::= SEQUENCE { sender [0] IA5String, places [1] INTEGER DEFAULT 2 }`

const eachOfBatch = "type: File\neach: batch.list\ncarry: {sender: batch.head.sender, places: batch.head.places}\ncount: batch.count\n"

func TestAListStreamsOutOfItsEnvelope(t *testing.T) {
	f := mustLoad(t, batch, eachOfBatch)
	const one, two, bad = "A1 03 80 01 01", "A1 80 80 01 02 00 00", "A1 00"
	expect(t, f, "A0 1C A0 03 80 01 58 81 00 A2 10 30 0E"+one+bad+two+"83 01 03",
		`13: Rec{id: 1, sender: "X", places: 2}`, "18: BAD_RECORD: id: the field is missing…", `20: Rec{id: 2, sender: "X", places: 2}`)
	// What one value carries does not reach the next, and a notice has no records.
	expect(t, f, "A0 80 A0 06 80 01 58 81 01 05 A2 80 30 80"+one+"00 00 00 00 83 01 01 89 00 00 00   81 00   A0 0C A2 07 30 05"+one+"83 01 01",
		`14: Rec{id: 1, sender: "X", places: 5}`, "38: Rec{id: 1, places: 2}")

	const first = "6: Rec{id: 1, places: 2}"
	expect(t, f, "A0 0C A2 07 30 05"+one+"83 01 02", first, "failed: offset 14: File.batch.count is 2, but there are 1 records")
	expect(t, f, "A0 09 A2 07 30 05"+one, first, "failed: offset 11: File.batch.count is missing…")
	expect(t, f, "A0 80 A2 80 30 80"+one, first, "failed: offset 11: the file ends within File.batch.list…")
	expect(t, f, "A0 0C A2 07 30 05"+one, first, "failed: offset 11: the file ends within File.batch; found nothing")
	expect(t, f, "A0 0E A2 07 30 05"+one+"A0 03 80 01 58", first, "failed: offset 13: File.batch.head.sender comes after the records that it is carried into…")
	expect(t, f, "A0 0C A2 07 30 04"+one+"83 01 01", "failed: offset 6: an element overruns File.batch.list, which ends at offset 10…")
	expect(t, f, "A0 04 A0 02 81 00", "failed: offset 4: File.batch.head.places: a number has at least 1 byte; found 81 00 at offset 4")
	expect(t, f, "A0 07 A9 05"+one, "failed: offset 9: there is no File.batch.list, but File.batch has the unknown tag [9] at offset 2…")
	expect(t, f, "A5 00", "failed: offset 0: expected the tag [[0] [1]] of File, not [5]…")
}

func TestTheWholeValueMayBeTheList(t *testing.T) {
	expect(t, mustLoad(t, "T ::= SEQUENCE OF INTEGER", "type: T\neach: ."), "30 06 02 01 01 02 01 02", "2: T_item{value: 1}", "5: T_item{value: 2}")
}

func TestAReplayHasWhatWasCarriedUnderTheFixedFormat(t *testing.T) {
	bad := expect(t, mustLoad(t, batch, eachOfBatch), "A0 0E A0 03 80 01 58 A2 04 30 02 A1 00 83 01 01", "11: BAD_RECORD: id: the field is missing…")[0]
	fixed := mustLoad(t, batch, eachOfBatch+`override: {Rec.id: "[0] INTEGER DEFAULT 0"}`)
	formattest.Expect(t, formattest.Replay(decoderOf(t, fixed), bad), `0: Rec{id: 0, sender: "X", places: 2}`)
}

func TestLimits(t *testing.T) {
	const size = 9 << 20
	decoder := decoderOf(t, mustLoad(t, rec+" Many ::= SEQUENCE OF Rec", "type: Rec"))
	long := unhex("A1 83 90 00 00") + strings.Repeat("x", size)
	outcomes := formattest.Read(decoder, long+unhex("A1 03 80 01 07"))
	formattest.Expect(t, outcomes, "0: TOO_LONG: the record of 9437189 bytes is longer than the limit of 8 MiB; …each", "0: Rec{id: 7}")
	if outcomes[0].Bytes != long {
		t.Error("the long record's bytes are not kept")
	}
	formattest.Expect(t, formattest.Read(decoder, strings.Repeat("\xA1\x80", size/2)), "failed: offset 0: Rec is longer than the limit of 8 MiB…")

	empty := decoderOf(t, mustLoad(t, "T ::= SEQUENCE OF SET { a [0] NULL OPTIONAL, b [1] NULL OPTIONAL }", "type: T"))
	formattest.Expect(t, formattest.Read(empty, "\x30\x80"+strings.Repeat("\x31\x00", 300_000)+"\x00\x00"), "0: BAD_RECORD: …more than the limit of 1048576 fields and items…")
}

func TestALengthAloneAllocatesNothing(t *testing.T) {
	decoder := decoderOf(t, mustLoad(t, rec, "type: Rec"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	formattest.Expect(t, formattest.Read(decoder, unhex("A1 83 7F 00 00 80")), "failed: offset 0: the file ends within Rec…")
	formattest.Expect(t, formattest.Read(decoder, unhex("A1 84 7F 00 00 00 80")), "0: TOO_LONG: …", "failed: offset 0: the file ends within a record of 2130706438 bytes")
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestAFileThatStopsWithinALongRecordIsNotWhole(t *testing.T) {
	decoder := decoderOf(t, mustLoad(t, rec, "type: Rec"))
	formattest.CheckEndIsSeen(t, decoder, unhex("A1 84 7F 00 00 00 80"))
}

func TestAFlatRecordCostsNoAllocation(t *testing.T) {
	for settings, record := range map[string]string{"": "A1 03 80 01 07", "frame: {size: 2}": "00 05 A1 03 80 01 07"} {
		read := formattest.Endless(t, decoderOf(t, mustLoad(t, rec, "type: Rec\n"+settings)), "", unhex(record))
		if allocations := testing.AllocsPerRun(10_000, read); allocations > 0 {
			t.Errorf("%q: %v allocations a record", settings, allocations)
		}
	}
}
