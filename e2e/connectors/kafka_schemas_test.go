//go:build cluster

package connectors

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/infra/crashpoint"
)

const (
	rowSchema     = `{"type": "record", "name": "Item", "fields": [{"name": "id", "type": "string"}, {"name": "n", "type": "long"}]}`
	swappedSchema = `{"type": "record", "name": "Item", "fields": [{"name": "n", "type": "int"}, {"name": "id", "type": "string"}]}`
)

// startRegistry has the schemas 1 and 2, and 7 under any subject. It answers with a status while that is not 0.
func startRegistry(k topic, status *atomic.Int32) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		schema := map[string]string{"/schemas/ids/1": rowSchema, "/schemas/ids/2": swappedSchema, "/subjects/" + k.name + "-value": rowSchema}[r.URL.Path]
		if forced := status.Load(); forced != 0 {
			w.WriteHeader(int(forced))
		} else if schema == "" {
			http.Error(w, `{"error_code": 40403}`, http.StatusNotFound)
		} else {
			_ = json.NewEncoder(w).Encode(map[string]any{"schema": schema, "id": 7})
		}
	}))
	k.Cleanup(server.Close)
	k.write("system.yaml", fmt.Sprintf("connections:\n  it: %s\n  schemas: %q\n", k.plain(), server.URL))
}

func TestAvroMessagesAreReadByTheirWritersSchemas(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp("", append([]string{k.agents()[0], "decode: item.yaml"}, toFolder...)...)
	k.write("item.avsc", rowSchema)
	k.write("item.yaml", "kind: avro\nschema: item.avsc\nconfluent: {registry: schemas}\n")
	var status atomic.Int32
	startRegistry(k, &status)
	k.newRows(2)
	// The length of an ID is a line end.
	messages := []string{"\x00\x00\x00\x00\x01\nr0001\x02", "\x00\x00\x00\x00\x09\nr0009\x02", "\x00\x00\x00\x00\x01\nr0", "\x00\x00\x00\x00\x02\x04\nr0002"}
	for i, message := range messages { // kcat sends each file as one
		k.write(fmt.Sprint(i), message)
	}
	k.kcat("", "-P", k.path("0"), k.path("1"), k.path("2"), k.path("3"))
	k.kcat("k=|", "-P", "-D", "|", "-K", "=", "-Z")

	status.Store(http.StatusUnauthorized)
	k.says(k.exits(1, k.start("", "run", ".")), "schemas: expected a schema, but the server answered 401")
	status.Store(0)
	k.exits(-1, k.start(crashpoint.Staged, "run", "."))
	k.says(k.weir("run", ".", "--json"), `"in":5,`, `"out":2,`, `"errors":3`)
	k.checkOut("at the end")
}

func TestProtobufMessagesAreProducedUnderTheirSubjectsID(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp("", "disk: {dir: in}", k.agents()[1], "produce: {connection: it, format: item.yaml, topic: "+k.name+"}")
	k.write("item.proto", `syntax = "proto3"; message Item { string id = 1; int32 n = 2; }`)
	k.write("item.yaml", "kind: protobuf\nschema: item.proto\nconfluent: {registry: schemas}\n")
	startRegistry(k, new(atomic.Int32))
	k.write("in/rows.jsonl", asLines(append(k.newRows(1), row{"wide", 1 << 40})))
	k.weir("run", ".")
	if got, want := strings.Join(k.read("%s"), ""), "\x00\x00\x00\x00\x07\x00\x0a\x05r0001\x10\x01\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	k.says(k.weir("ecs", "list"), "REFUSED", "does not fit the type int32")
}
