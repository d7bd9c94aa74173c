package http

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/record/resend"
)

func post(body string, header http.Header) (line string, _ error) {
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	request.Header = header
	sent, err := new(allowance).readEvents(request)
	return string(sent.lines), err
}

func postWithID(id ...string) (line string, _ error) {
	return post("{}", http.Header{"Ce-Specversion": {"1.0"}, "Ce-Source": {"gw"}, "Ce-Id": id})
}

func TestAHeaderGivesTheEventThatItsStructuredFormIs(t *testing.T) {
	for header, id := range map[string]string{
		`"a b"`: "a b", `"a\"b\\"`: `a"b\`, `a\b`: `a\b`, `a" "b`: "a b", `%22a%22`: `"a"`, `"%e2%82%AC"`: "€", `%2541`: "%41", "a+b": "a+b",
	} {
		text, _ := json.Marshal(id)
		structured, _ := post(`{"specversion":"1.0","source":"gw","id":`+string(text)+"}", nil)
		line, err := postWithID(header)
		if err != nil || !strings.Contains(line, `"id":`+string(text)) || resend.Read(line) != resend.Read(structured) {
			t.Errorf("%s: got %s, %v; want as %s", header, line, err, structured)
		}
	}
}

func TestAnIDThatCouldPassForAnotherIsRefused(t *testing.T) {
	for _, id := range [][]string{{"%C0%A0"}, {"a%FF"}, {"a\xfe"}, {`"a`}, {`"a\"`}, {"100%"}, {"a", "b"}} {
		if line, err := postWithID(id...); err == nil || !strings.Contains(err.Error(), "the header Ce-Id") {
			t.Errorf("%q: got %s, %v", id, line, err)
		}
	}
	for _, id := range []string{"a\xff", `a\ud800`} {
		if line, err := post(`{"specversion":"1.0","source":"gw","id":"`+id+`"}`, nil); err == nil {
			t.Errorf("%q: got %s", id, line)
		}
	}
}

func TestACloudEventWithNoTimeGetsThatOfItsArrival(t *testing.T) {
	const stamp = `"time":"2000-01-01T00:00:00Z"` // when a bubble's clock starts
	for _, c := range []struct {
		body, want string
		header     http.Header
	}{
		{body: `{"specversion":"1.0","source":"gw","id":"a","data":{"time":1} }`, want: `{"specversion":"1.0","source":"gw","id":"a","data":{"time":1} ,` + stamp + "}"},
		{body: `{"id":"a","source":"gw","specversion":"1.0","time":null}`, want: `{"id":"a","source":"gw","specversion":"1.0",` + stamp + "}"},
		{body: `{"specversion":"1.0","time":"2026-03-27T09:00:00Z"}`, want: `{"specversion":"1.0","time":"2026-03-27T09:00:00Z"}`},
		{body: `{"id":"a"}`, want: `{"id":"a"}`},
		{body: `[{}]`, want: "{" + stamp + "}", header: http.Header{"Content-Type": {"application/cloudevents-batch+json"}, "Idempotency-Key": {"k"}}},
		{want: `{"id":"a","source":"gw","specversion":"1.0",` + stamp + "}", header: http.Header{"Ce-Specversion": {"1.0"}, "Ce-Source": {"gw"}, "Ce-Id": {"a"}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			first, err := post(c.body, c.header)
			if got := string(resend.AppendBare(nil, []byte(first))); err != nil || got != c.want+"\n" {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
			time.Sleep(time.Hour)
			if again, _ := post(c.body, c.header); resend.Read(again) != resend.Read(first) {
				t.Errorf("%s is no repeat of %s", again, first)
			}
		})
	}
}

func FuzzAnAttributeSurvivesItsHeader(f *testing.F) {
	f.Add(`"a\"%e2%82%ac"`)
	f.Add("\"\xff\\")
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := decodeAttribute([]string{text}); err == nil && !utf8.ValidString(value) {
			t.Errorf("%q gave %q", text, value)
		}
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%25").Replace(text) + `"`
		for _, header := range []string{quoted, url.PathEscape(text)} {
			if value, err := decodeAttribute([]string{header}); (err == nil) != utf8.ValidString(text) || err == nil && value != text {
				t.Errorf("%q gave %q, %v", header, value, err)
			}
		}
	})
}
