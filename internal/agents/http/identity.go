package http

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/resend"
)

// identifier returns what gives the events of a request their identities, where they have any.
func identifier(header http.Header) func(event []byte, index int) resend.Identity {
	key := strings.Trim(header.Get("Idempotency-Key"), `"`)
	declared := strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/cloudevents")
	alike := map[resend.Key]int{}
	return func(event []byte, index int) (id resend.Identity) {
		if declared || bytes.Contains(event, []byte(`"specversion"`)) {
			id.Key = cloudEventKey(event, declared)
		}
		if id.Key == (resend.Key{}) && key != "" {
			id.Key = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(index))
			// It is the same at another place, as when the sender has left out an event that was rejected.
			content := resend.KeyOf(string(event))
			id.Content = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(alike[content]), string(content[:]))
			alike[content]++
		}
		return id
	}
}

func cloudEventKey(event []byte, declared bool) (none resend.Key) {
	var e struct{ SpecVersion, Source, ID string }
	if json.Unmarshal(event, &e) != nil || e.Source == "" || e.ID == "" || e.SpecVersion == "" && !declared {
		return none
	}
	return resend.KeyOf("CloudEvent", e.Source, e.ID)
}
