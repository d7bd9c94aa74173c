package http

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record/resend"
)

// identifier returns what gives the events of a request their identities, where they have any.
// cloud is nil for plain JSON.
func identifier(header http.Header) func(event []byte, cloud *cloudEvent, index int) resend.Identity {
	key := strings.Trim(header.Get("Idempotency-Key"), `"`)
	alike := map[resend.Key]int{}
	return func(event []byte, cloud *cloudEvent, index int) (id resend.Identity) {
		if cloud != nil && cloud.Source != "" && cloud.ID != "" {
			id.Key = resend.KeyOf("CloudEvent", cloud.Source, cloud.ID)
		} else if key != "" {
			id.Key = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(index))
			// It is the same at another place, as when the sender has left out an event that was rejected.
			content := resend.KeyOf(string(event))
			id.Content = resend.KeyOf("Idempotency-Key", key, strconv.Itoa(alike[content]), string(content[:]))
			alike[content]++
		}
		return id
	}
}
