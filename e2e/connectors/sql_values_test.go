//go:build cluster

package connectors

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

// pair is a field and a column. kept maps values, as JSON, to what the column must then show as text.
type pair struct {
	field, column string
	kept          map[string]string
	refused       []string
}

type values = map[string]string

var pairsOfBothServers = []pair{
	{"string", "decimal(10,2)", values{`"1.5"`: "1.50", `"-7.250"`: "-7.25"}, []string{`"0.0125"`, `"044"`, `"1e2"`, `"NaN"`, `" 1"`}},
	{"float", "decimal(10,2)", values{"0.25": "0.25"}, []string{"0.125", "1e-7"}},
	{"float", "int", values{"2": "2"}, []string{"1.5"}},
	{"string", "double precision", values{`"44"`: "44"}, []string{`"9007199254740993"`}},
	{"duration", "time(0)", values{`"130s"`: "00:02:10"}, []string{`"1.5s"`, `"900h"`}},
	{"string", "time(0)", values{`"00:02:10"`: "00:02:10"}, []string{`"130"`, `"00:02:10.5"`}},
	{"string", "date", values{`"2026-03-04"`: "2026-03-04"}, []string{`"03/04/26"`, `"2026-03-04 10:00:00"`, `"today"`}},
	{"string", "timestamp(0) NULL", values{`"2026-03-04T10:00:00+02:00"`: "2026-03-04 08:00:00"}, []string{`"2026-03-04 10:00:00.5"`}},
	{"string", "varchar(3)", values{`"éé "`: "éé "}, []string{`"abc "`}},
	{"string", "char(3)", values{`"abc"`: "abc"}, []string{`"a "`}},
}

var pairs = map[string][]pair{
	"PostgreSQL": {
		{"int", "bit(8)", values{"7": "00000111", "10": "00001010"}, []string{"256", "-1"}},
		{"string", "bit(4)", values{`"0101"`: "0101"}, []string{`"xF"`}},
		{"float", "real", values{"0.1": "0.1"}, []string{"16777217", "0.123456789"}},
		{"duration", "interval(0)", values{`"130s"`: "00:02:10", `"-30h"`: "-30:00:00"}, []string{`"1.5s"`}},
		{"string", "interval", values{`"1 day"`: "1 day"}, []string{`"130"`}},
		{"string", "bytea", values{`"\\x41"`: `\x5c783431`}, nil},
		{"string", "name", values{`"a"`: "a"}, []string{`"` + strings.Repeat("a", 64) + `"`}},
		{"string", "mood", values{`"it's"`: "it's"}, []string{`"SAD"`}},
		{"string", "uuid", values{`"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`: "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, []string{`"a"`}},
		{"decimal", "price", values{"0.12": "0.12"}, []string{"0.125"}},
		{"decimal", "money", values{"1.5": "$1.50"}, []string{"0.125"}},
		{"bool", "jsonb", values{"true": "true"}, nil},
		{"ip", "inet", values{`"10.0.0.1"`: "10.0.0.1/32"}, nil},
	},
	"MariaDB": {
		{"int", "bit(8)", values{"7": "\x07"}, []string{"256", "-1"}},
		{"bool", "bit(1)", values{"true": "\x01"}, nil},
		{"float", "float", values{"0.1": "0.1"}, []string{"16777217"}},
		{"float", "double(8,2)", values{"0.25": "0.25"}, []string{"0.125"}},
		{"duration", "time(3)", values{`"-30h0.5s"`: "-30:00:00.500"}, nil},
		{"int", "enum('5','1','x')", values{"1": "1"}, []string{"2", "3"}},
		{"string", `enum('ANSWERED','it''s','a\\b')`, values{`"it's"`: "it's", `"a\\b"`: `a\b`}, []string{`"answered"`, `"1"`, `"ANSWERED "`}},
		{"string", "set('a','b')", values{`"a,b"`: "a,b"}, []string{`"b,a"`, `"a,a"`, `"3"`}},
		{"int", "year", values{"2026": "2026"}, []string{"26"}},
		{"bytes", "binary(2)", values{`"4142"`: "AB"}, []string{`"41"`}},
		{"time", "timestamp NOT NULL", values{`"2026-03-04T10:00:00Z"`: "2026-03-04 10:00:00"}, []string{"null"}},
	},
	"SQLite": {
		{"string", "real", values{`"abc"`: "abc"}, []string{`"9007199254740993"`, `"044"`}},
		{"float", "int", values{"1.5": "1.5"}, nil},
		{"duration", "time", values{`"130s"`: "130"}, nil},
	},
}

func (d database) kind() string { return d.Name()[strings.LastIndex(d.Name(), "/")+1:] }

func TestAValueIsKeptOrGoesToECS(t *testing.T) {
	inEach(t, databases, func(d database) {
		all, text := pairs[d.kind()], "text"
		switch d.kind() {
		case "PostgreSQL":
			d.exec("CREATE TYPE mood AS ENUM ('sad', 'it''s')", "CREATE DOMAIN cents AS numeric(10,2)", "CREATE DOMAIN price AS cents")
			all = slices.Concat(all, pairsOfBothServers)
		case "MariaDB":
			all, text = slices.Concat(all, pairsOfBothServers), "char"
		}
		for i, p := range all {
			d.exec(fmt.Sprintf("CREATE TABLE t%d (id int, v %s)", i, p.column))
			var lines string
			var want []string
			for value, shown := range p.kept {
				lines += fmt.Sprintf(`{"id":%d,"v":%s}`+"\n", len(want), value)
				want = append(want, fmt.Sprint(len(want), ",", shown))
			}
			for _, value := range p.refused {
				lines += `{"id":-1,"v":` + value + "}\n"
			}
			d.write(fmt.Sprint("in", i, "/a"), lines)
			d.setUp(d.profile, fmt.Sprint("disk: in", i), "decode: {format: jsonl, type: Row}", fmt.Sprintf("sql: {connection: it, table: t%d}", i))
			d.declare(`{id: int, v: "` + p.field + `?"}`)
			data := fmt.Sprint("data", i)
			d.weir("run", ".", "--data", data)
			if got := d.ask(fmt.Sprintf("SELECT id, CAST(v AS %s) FROM t%d ORDER BY id", text, i)); !slices.Equal(got, want) {
				d.Errorf("%s into %s: expected %q, but got %q", p.field, p.column, want, got)
			}
			if listed := d.weir("ecs", "list", "--code", "REFUSED", "--json", "--data", data); strings.Count(listed, `"agent":"sql"`) != len(p.refused) {
				d.Errorf("%s into %s: expected %q in ECS, but got %s", p.field, p.column, p.refused, listed)
			}
		}
	})
}

func TestAColumnThatIsNeverRightForItsFieldStopsTheBatch(t *testing.T) {
	unfit := map[string][][2]string{
		"PostgreSQL": {{"int", "interval"}, {"duration", "interval minute"}, {"int", "mood"}, {"bytes", "text"}, {"string", "numeric(10,2)[]"}, {"time", "time"}},
		"MariaDB":    {{"int", "time"}, {"int", "enum('a','b')"}, {"string", "bit(8)"}, {"int", "date"}, {"time", "time"}, {"duration", "datetime"}},
	}
	inEach(t, databaseServers, func(d database) {
		if d.kind() == "PostgreSQL" {
			d.exec("CREATE TYPE mood AS ENUM ('sad', 'glad')")
		}
		fields, columns := "id: string, n: int", "id varchar(9) PRIMARY KEY, n varchar(9)"
		causes := []string{"its column n has the type", "which does not keep a sum"}
		for i, p := range unfit[d.kind()] {
			fields += fmt.Sprintf(`, v%d: "%s?"`, i, p[0])
			columns += fmt.Sprintf(", v%d %s", i, p[1])
			causes = append(causes, fmt.Sprintf("its column v%d has the type", i))
		}
		d.exec("CREATE TABLE totals (" + columns + ")")
		d.forward("sql: {connection: it, table: totals, mode: add, key: [id], add: [n]}")
		d.declare("{" + fields + "}")
		d.write("in/a", asLines(d.newRows(1)))
		d.says(d.exits(1, d.start("", "run", ".")), causes...)
		d.expect("SELECT count(*) FROM totals", "0")
	})
}

func (d database) expectOut(lines ...string) {
	d.Helper()
	got, err := scenario.ReadRows(d.path("out"))
	d.must(err)
	if strings.Join(got, "") != strings.Join(lines, "\n")+"\n" {
		d.Fatalf("expected %q, but got %q", lines, got)
	}
}

func TestBitsAndFloatsAreReadAsTheyAreStored(t *testing.T) {
	inEach(t, databaseServers, func(d database) {
		d.exec("CREATE TABLE calls (seq {serial}, flags bit(8), paid bit(1), small float(24), large float(24))",
			"INSERT INTO calls (flags, paid, small, large) VALUES (b'00010000', b'1', 0.1234567, 16777216)")
		if d.kind() == "PostgreSQL" {
			d.exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET extra_float_digits = 0', current_database()); END $$")
		}
		d.write("check.weir", `func consume(r Row) {
 other, found := known.lookup(r.flags)
 if found && other.small == r.small && other.large == r.large {
  route(r)
 }
}`)
		d.collect("", "script: check.weir")
		d.declare(`{flags: int, paid: bool, small: decimal, large: int}
tables:
  known: {connection: it, query: "SELECT flags, small, large FROM calls", keys: [flags], columns: {flags: int, small: decimal, large: int}}`)
		d.weir("run", ".")
		d.expectOut(`{"flags":16,"paid":true,"small":0.1234567,"large":16777216}`)
	})
}

// reencode moves a site to a PostgreSQL database with another encoding.
func (d database) reencode(encoding string) database {
	old := d.ask("SELECT current_database()")[0]
	d.exec(fmt.Sprintf("CREATE DATABASE %s_other ENCODING '%s' LOCALE 'C' TEMPLATE template0", old, encoding))
	server, err := sharedPostgres()
	d.must(err)
	d.pool = d.openPool("pgx", fmt.Sprintf("postgres://%s:%s@%s/%s_other?client_encoding=%s", local.PostgresUser, server.Password, server.Address, old, encoding))
	d.profile = strings.Replace(d.profile, old, old+"_other", 1)
	return d
}

func TestALatin1DatabaseKeepsTextBothWays(t *testing.T) {
	t.Parallel()
	d := openPostgres(newSite(t)).reencode("LATIN1")
	d.exec(createCalls)
	d.forward("{name: звонки, sql: {connection: it, table: calls}}")
	d.write("in/a", `{"id":"Müller","n":1}`+"\n"+`{"id":"Łukasz","n":2}`+"\n")
	d.says(d.weir("run", ".", "--json"), `"out":1,`, `"errors":1`)
	d.expect("SELECT id FROM calls", "M\xfcller")
	d.expect("SELECT DISTINCT sender FROM weir_sent", "test/default/звонки")
	d.collect("")
	d.weir("run", ".", "--data", "other")
	d.expectOut(`{"id":"Müller","n":1}`)
}

func TestADatabaseWithNoEncodingGivesItsBytes(t *testing.T) {
	t.Parallel()
	d := openPostgres(newSite(t)).reencode("SQL_ASCII")
	d.exec(createCalls, "INSERT INTO calls (id, n) VALUES ('M\xfcller', 1)")
	d.collect("")
	d.says(d.weir("run", ".", "--json"), `"out":1,`)
}

func TestTheForwarderWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	d := openPostgres(newSite(t))
	server, err := sharedPostgres()
	d.must(err)
	pooler, err := server.StartPgBouncer(t.TempDir())
	d.must(err)
	defer pooler.Kill()
	d.profile = strings.Replace(d.profile, server.Address, pooler.Address, 1)
	d.exec(createCalls)
	d.forward("sql: {connection: it, table: calls}")
	d.write("in/a", asLines(d.newRows(2)))
	d.weir("run", ".")
	d.expect("SELECT count(*) FROM calls", "2")
	d.write("in/b", asLines(d.newRows(1)))
	d.secret = "barley"
	d.says(d.exits(1, d.start("", "run", ".", "--watch")), "authentication failed")
}
