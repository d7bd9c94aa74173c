package main

import (
	"bufio"
	"encoding/asn1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// generator writes about size bytes, and returns how many records those are. It shares
// no code with weir. The writer keeps any error until it is flushed.
type generator func(out *bufio.Writer, size int64) (records int64, err error)

func (g generator) create(path string, size int64) (int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return 0, err
	}
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	records, err := g(out, size)
	settled := time.Now().Add(-time.Hour)
	return records, errors.Join(err, out.Flush(), file.Close(), os.Chtimes(path, settled, settled))
}

// The types of examples/roaming/roaming.asn.
type (
	control struct {
		Sender    []byte `asn1:"application,tag:100"`
		Recipient []byte `asn1:"application,tag:101"`
		Sequence  []byte `asn1:"application,tag:102"`
	}
	accounting struct {
		Currency      []byte `asn1:"application,tag:110"`
		DecimalPlaces int    `asn1:"application,tag:111"`
	}
	audit struct {
		EventCount int64 `asn1:"application,tag:120"`
	}
	call struct {
		Usage        eventUsage `asn1:"application,tag:20"`
		CalledNumber []byte     `asn1:"application,tag:200"`
		Seconds      int        `asn1:"application,tag:201"`
	}
	eventUsage struct {
		IMSI    []byte          `asn1:"application,tag:220"`
		IMEI    []byte          `asn1:"application,tag:221"`
		Start   moment          `asn1:"application,tag:22"`
		Cell    int             `asn1:"application,tag:222"`
		Charges []asn1.RawValue `asn1:"application,tag:21"`
	}
	moment struct {
		Local     []byte `asn1:"application,tag:230"`
		UTCOffset []byte `asn1:"application,tag:231"`
	}
	charge struct {
		Kind   int `asn1:"application,tag:240"`
		Amount int `asn1:"application,tag:241"`
	}
)

// writeBatch writes one transfer batch, whose calls repeat after a thousand.
func writeBatch(out *bufio.Writer, size int64) (records int64, err error) {
	const perBlock = 1000
	element := func(tag int, value any) []byte {
		encoded, failure := asn1.MarshalWithParams(value, fmt.Sprint("application,tag:", tag))
		err = errors.Join(err, failure)
		return encoded
	}
	var block []byte
	for i := range perBlock {
		digits := []byte{0x00, 0x10, 0x10, 0x12, 0x34, byte(i / 100), byte(i/10%10<<4 | i%10), 0x9F}
		start := moment{fmt.Appendf(nil, "2026032710%02d%02d", i/60, i%60), []byte("+0100")}
		charges := []asn1.RawValue{{FullBytes: element(23, charge{1, 100})}, {FullBytes: element(23, charge{2, 37 * i})}}
		block = append(block, element(9, call{eventUsage{digits, digits, start, 7000 + i, charges}, digits[2:], 3 * i})...)
	}
	const openBatch, openEvents, end = "\x61\x80", "\x63\x80", "\x00\x00"
	fmt.Fprintf(out, "%s%s%s%s", openBatch, element(4, control{[]byte("XAAAA"), []byte("XBBBB"), []byte("00001")}), element(5, accounting{[]byte("EUR"), 3}), openEvents)
	for ; size > 0; size, records = size-int64(len(block)), records+perBlock {
		_, _ = out.Write(block)
	}
	fmt.Fprintf(out, "%s%s%s", end, element(6, audit{records}), end)
	return records, err
}

// writeWells writes a document of examples/wells, with a day of readings for each well.
func writeWells(out *bufio.Writer, size int64) (records int64, _ error) {
	const perWell = 24
	var readings []byte
	for hour := range perWell {
		readings = fmt.Appendf(readings, `    <reading at="2026-03-27T%02d:00:00+01:00">
      <oil uom="m3">%d.125</oil>
      <pressure uom="kPa">%d</pressure>
      <flag>estimated</flag>
    </reading>
`, hour, 10+hour, 8000+hour)
	}
	fmt.Fprintln(out, `<wells xmlns="http://example.com/wells" operator="North Basin">`)
	for ; size > 0; records += perWell {
		written, err := fmt.Fprintf(out, "  <well uid=\"w-%d\">\n    <name>Heather &amp; Gorse %[1]d</name>\n%s  </well>\n", records/perWell, readings)
		size -= int64(written)
		if err != nil {
			return 0, err
		}
	}
	fmt.Fprintln(out, "</wells>")
	return records, nil
}
