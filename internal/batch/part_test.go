package batch_test

import (
	"testing"

	"github.com/weir/weir/internal/batch"
)

func TestAPartOfFormatOneGetsItsKind(t *testing.T) {
	for stored, want := range map[string]batch.Kind{
		`{"collector":"disk","source":{"name":"deferred"}}`:                 batch.KindSources,
		`{"collector":"http","requests":true}`:                              batch.KindRequests,
		`{"collector":"(ecs)","source":{"name":"replay 7"}}`:                batch.KindReplay,
		`{"collector":"(ecs)","source":{"name":"deferred"}}`:                batch.KindDeferred,
		`{"collector":"(closer)","source":{"name":"sum"}}`:                  batch.KindFlush,
		`{"collector":"(closer)","source":{"name":"inbox"}}`:                batch.KindInbox,
		`{"collector":"(rerate)"}`:                                          batch.KindCorrection,
		`{"collector":"(closer)","source":{"name":"inbox"},"kind":"flush"}`: batch.KindFlush,
	} {
		part, err := batch.DecodePart([]byte(stored))
		if err != nil || part.Kind != want {
			t.Errorf("%s is %q, %v; want %q", stored, part.Kind, err, want)
		}
	}
}
