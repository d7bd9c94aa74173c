package workload

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// JSONType declares the objects that WriteJSON writes, as a workflow does.
const JSONType = "{ accountcode: string, src: string, dst: string, dcontext: string, clid: string, channel: string, dstchannel: string, " +
	"lastapp: string, lastdata: string, start: time, answer: time?, end: time, duration: int, billsec: int, disposition: string, " +
	"amaflags: string, uniqueid: string?, userfield: string? }"

// WriteJSON writes each of a workload's files again in a folder, with an object on each line.
func WriteJSON(source, dir string) (err error) {
	names, err := filepath.Glob(filepath.Join(source, "in", "*.csv"))
	if err := errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	fields := strings.Split(strings.Trim(JSONType, "{ }"), ", ")
	for _, name := range names {
		var lines []byte
		err := eachRecord(name, 0, func(row []string) error {
			lines = appendObject(lines, fields, row)
			return nil
		})
		target := filepath.Join(dir, strings.TrimSuffix(filepath.Base(name), ".csv")+".jsonl")
		if err := errors.Join(err, os.WriteFile(target, lines, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

// appendObject takes cells of printable ASCII, which Go quotes as JSON does.
func appendObject(line []byte, fields, row []string) []byte {
	line = append(line, '{')
	for i, field := range fields {
		name, kind, _ := strings.Cut(field, ": ")
		line = append(strconv.AppendQuote(line, name), ':')
		if kind == "int" {
			line = append(line, row[i]...)
		} else {
			line = strconv.AppendQuote(line, row[i])
		}
		line = append(line, ',')
	}
	return append(line[:len(line)-1], '}', '\n')
}
