package http

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

func FuzzEachEventIsOneLine(f *testing.F) {
	for _, body := range []string{`{"id":1}`, "[{},\n{\"a\":[1,\r\n2]}] {}", "{}\r\n\n{\"id\":", "[[]]", "null", `{"specversion":"1.0","time":null}`} {
		f.Add([]byte(body), "application/json", "")
		f.Add([]byte(body), "application/x-ndjson", "")
		f.Add([]byte(body), "", "1.0")
	}
	f.Fuzz(func(t *testing.T, body []byte, kind, version string) {
		request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		request.Header = http.Header{"Content-Type": {kind}, "Ce-Specversion": {version}, "Idempotency-Key": {kind}}
		sent, err := new(allowance).readEvents(request)
		if _, refused := err.(*problem); refused { //nolint:errorlint // the handler relies on just this type
			return
		}
		if err != nil || bytes.Count(sent.lines, []byte("\n")) != len(sent.starts) {
			t.Fatalf("%q starts at %v: %v", sent.lines, sent.starts, err)
		}
		for i, start := range sent.starts {
			sent.id(i)
			if sent.lines[start] != '{' || sent.indexAt(int64(start)) != i {
				t.Errorf("event %d of %q does not start at %d", i, sent.lines, start)
			}
		}
	})
}

func TestBodiesThatAreBeingReadShareAnAllowance(t *testing.T) {
	var shared allowance
	shared.used.Store(maxReading - 2)
	for body, want := range map[string]error{"{}": nil, "{ }": agent.ErrQueueFull} {
		_, err := shared.readEvents(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if !errors.Is(err, want) || shared.used.Load() != maxReading-2 {
			t.Errorf("%s: %v, with %d bytes in use", body, err, shared.used.Load())
		}
	}
}
