package avro_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/avro"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// installation has one connection, under any name.
type installation struct {
	agent.System
	url string
}

func (i installation) Connection(name string) (agent.Connection, error) {
	return agent.Connection{Name: name, URL: i.url, Secret: func() (string, error) { return "", nil }}, nil
}

type configuration struct {
	agent.Config
	url   string
	input *udr.Type
}

func (c configuration) System() agent.System                          { return installation{url: c.url} }
func (c configuration) Input() *udr.Type                              { return c.input }
func (c configuration) Shared(build func() (any, error)) (any, error) { return build() }

var registered = formattest.Compile(avro.Kind, "schema: testdata/usage.avsc\nconfluent: {registry: schemas}")

func startRegistry(t *testing.T) (_ configuration, requests *atomic.Int32) {
	own := fixture("usage.avsc")
	const kind = `{"type": "enum", "name": "Kind", "symbols": ["VOICE", "DATA"]}`
	answers := map[string]map[string]any{
		"GET /base/schemas/ids/1": {"schema": own},
		"GET /base/schemas/ids/2": {
			"schema":     strings.Replace(own, kind, `"Kind"`, 1),
			"references": []any{map[string]any{"name": "acme.Kind", "subject": "a/kind", "version": 3}},
		},
		"GET /base/subjects/a%2Fkind/versions/3": {"schema": `{"type": "enum", "name": "acme.Kind", "symbols": ["DATA", "VOICE"]}`},
		"GET /base/schemas/ids/3":                {"schema": "message M {}", "schemaType": "PROTOBUF"},
		"POST /base/subjects/usage-value":        {"schema": own, "id": 258},
	}
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answer, known := answers[r.Method+" "+r.URL.EscapedPath()]
		if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		if !known && strings.HasPrefix(r.URL.Path, "/base/") {
			answer = map[string]any{"error_code": 40403}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	return configuration{url: server.URL + "/base", input: registered.OwnRoutes()[0].Type}, requests
}

func connected(config configuration) format.Decoder {
	decoder := formattest.Decoder(registered)
	formattest.Must(0, decoder.(format.Connected).Connect(config))
	return decoder
}

func messageOf(id byte) string { return string([]byte{0, 0, 0, 0, id}) + fixture("first.bin") }

func TestAMessageIsReadByTheSchemaOfItsID(t *testing.T) {
	config, requests := startRegistry(t)
	decoder := connected(config)
	for range 2 {
		for message, want := range map[string]string{
			messageOf(1):       first,
			messageOf(2):       strings.Replace(first, "DATA", "VOICE", 1),
			messageOf(3):       "0: BAD_RECORD: it was written with schema 3: that is PROTOBUF, not AVRO",
			messageOf(4):       "0: BAD_RECORD: it was written with schema 4: schemas: the registry has no such schema",
			messageOf(1) + "x": "0: BAD_RECORD: the data goes on after the record's last field",
			messageOf(1)[:9]:   "0: BAD_RECORD: charge: the data ends within a value",
			`{"id":"a"}`:       "0: BAD_RECORD: expected a zero and a schema's ID…",
		} {
			formattest.Expect(t, formattest.Read(decoder, message), want)
		}
	}
	if got := requests.Load(); got != 5 {
		t.Errorf("four IDs and one reference took %d requests", got)
	}
}

func TestWithNoRegistryAnotherIDIsRefused(t *testing.T) {
	decoder := formattest.Decoder(formattest.Compile(avro.Kind, "schema: testdata/usage.avsc\nconfluent: {id: 1}"))
	formattest.Expect(t, formattest.Read(decoder, messageOf(1)), first)
	formattest.Expect(t, formattest.Read(decoder, messageOf(2)), "0: BAD_RECORD: it was written with schema 2, which is not…")
}

func TestAWrongURLIsNoFaultOfAMessage(t *testing.T) {
	config, _ := startRegistry(t)
	config.url += "less"
	if got := formattest.Read(connected(config), messageOf(1)); !errors.Is(got[0].Failure, agent.ErrFatal) {
		t.Errorf("got %s", got)
	}
}

func TestAMessageIsWrittenUnderTheIDOfItsSubject(t *testing.T) {
	config, _ := startRegistry(t)
	record := formattest.Read(connected(config), messageOf(1))[0].Record
	encoder := formattest.Must(registered.NewMessageEncoder(config, "usage"))
	formattest.Must(0, encoder.Prepare(t.Context()))
	if got, err := encoder.Encode(record); string(got) != "\x00\x00\x00\x01\x02"+fixture("first.bin") || err != nil {
		t.Errorf("got % X, %v", got, err)
	}
	err := formattest.Must(registered.NewMessageEncoder(config, "other")).Prepare(t.Context())
	if !errors.Is(err, agent.ErrFatal) || !strings.Contains(fmt.Sprint(err), "under the subject other-value; register it") {
		t.Errorf("for a subject that is not there: %v", err)
	}
}
