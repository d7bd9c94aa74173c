package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/pkg/agent"
)

func TestAnObjectIsDeletedOnlyIfItIsStillTheSame(t *testing.T) {
	for _, c := range []struct {
		name, etagAtDelete string
		lacksConditions    bool
		want               error
	}{
		{name: "the same", etagAtDelete: `"old"`},
		{name: "replaced after the check", etagAtDelete: `"new"`, want: fs.ErrNotExist},
		{name: "no conditions", etagAtDelete: `"old"`, lacksConditions: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var deleted atomic.Bool
			bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch condition := r.Header.Get("If-Match"); {
				case r.Method == http.MethodGet:
					fmt.Fprint(w, "<ListBucketResult/>")
				case r.Method == http.MethodHead:
					w.Header().Set("ETag", `"old"`)
					w.Header().Set("Content-Length", "3")
					w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
				case condition != "" && c.lacksConditions:
					w.WriteHeader(http.StatusNotImplemented)
				case condition != "" && condition != c.etagAtDelete:
					w.WriteHeader(http.StatusPreconditionFailed)
				default:
					deleted.Store(true)
					w.WriteHeader(http.StatusNoContent)
				}
			}))
			defer bucket.Close()
			s, err := newServer(agent.Connection{
				URL: "s3://" + bucket.Listener.Addr().String() + "/usage?tls=off", User: "weir", Secret: func() (string, error) { return "sesame", nil },
			})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			err = s.Remove(t.Context(), File{Path{Name: "a"}, Stamp{3, "old"}})
			if !errors.Is(err, c.want) || deleted.Load() != (c.want == nil) {
				t.Errorf("got %v, and it is deleted: %t", err, deleted.Load())
			}
		})
	}
}
