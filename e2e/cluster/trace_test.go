//go:build cluster

package cluster

import (
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/deploy/local"
)

type span struct {
	name, id, parent string
	links            []string
}

// receiver keeps the spans of an OTLP export, by trace.
type receiver struct {
	sync.Mutex
	traces map[string][]span
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var export collector.ExportTraceServiceRequest
	if body, err := io.ReadAll(request.Body); err != nil || proto.Unmarshal(body, &export) != nil || request.URL.Path != "/v1/traces" {
		w.WriteHeader(http.StatusBadRequest)
	}
	r.Lock()
	defer r.Unlock()
	for _, resource := range export.ResourceSpans {
		var service string
		for _, attribute := range resource.Resource.Attributes {
			if attribute.Key == "service.name" {
				service = attribute.Value.GetStringValue()
			}
		}
		for _, s := range resource.ScopeSpans[0].Spans {
			kept := span{name: service + ": " + s.Name, id: string(s.SpanId), parent: string(s.ParentSpanId)}
			for _, link := range s.Links {
				kept.links = append(kept.links, hex.EncodeToString(link.TraceId))
			}
			trace := hex.EncodeToString(s.TraceId)
			r.traces[trace] = append(r.traces[trace], kept)
		}
	}
}

func TestOneTraceSpansAllFourServicesAndAReplayLinksToIt(t *testing.T) {
	t.Parallel()
	received := &receiver{traces: map[string][]span{}}
	jaeger := httptest.NewServer(received)
	defer jaeger.Close()
	servers, err := sharedServers()
	must(t, err)
	j := newJobOn(t, servers, 1, local.StackOptions{Traces: jaeger.Listener.Addr().String()})
	j.up(nil)
	j.feed(1)
	j.start("--wait")
	j.replay()
	j.must(j.Stop())
	jaeger.Close() // waits for its handlers, so the traces may be read

	traces := slices.SortedFunc(maps.Keys(received.traces), func(a, b string) int { return len(received.traces[b]) - len(received.traces[a]) })
	if len(traces) != 2 {
		t.Fatalf("two batches have made %d traces", len(traces))
	}
	original, names := received.traces[traces[0]], map[string]bool{}
	for _, s := range original {
		names[s.name] = true
		if s.name != "weir-collector: collect" && !slices.ContainsFunc(original, func(other span) bool { return other.id == s.parent }) {
			t.Errorf("%s has no parent", s.name)
		}
	}
	const want = "[weir-collector: collect weir-collector: ship weir-ecs: keep entries weir-ecs: settle entries weir-events: audit " +
		"weir-processor: agent decode weir-processor: agent dedupe weir-processor: agent encode weir-processor: agent filter " +
		"weir-processor: agent script weir-processor: agent write weir-processor: commit weir-processor: process weir-processor: publish]"
	if got := fmt.Sprint(slices.Sorted(maps.Keys(names))); got != want || len(original) > 100 {
		t.Errorf("the trace has %d spans: %s", len(original), got)
	}
	if !slices.ContainsFunc(received.traces[traces[1]], func(s span) bool { return slices.Contains(s.links, traces[0]) }) {
		t.Error("the replay does not link to the original")
	}
	if log := j.Replicas("processor")[0].Log(); !strings.Contains(log, `"trace_id":"`+traces[0]+`","txn":`) {
		t.Errorf("no line of the log has the trace ID and the TxnID:\n%s", log)
	}
}
