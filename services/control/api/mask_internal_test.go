package api

import (
	"encoding/json"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

func TestAnAggregateKeepsItsKeyOnlyIfThatIsKnownNotToBePersonal(t *testing.T) {
	m := mask{store.Personal{Fields: map[string]bool{"caller": true}}}
	for values, want := range map[string]string{
		`{"caller":1,"total":2.50}`:  `(masked) {"caller":"(masked)","total":2.50}`,
		`{"legs":[{"caller":1},{}]}`: `(masked) {"legs":[{"caller":"(masked)"},{}]}`,
		`{"account":1,"total":2.50}`: `1 {"account":1,"total":2.50}`,
	} {
		a := client.Aggregate{Key: "1", Values: new(json.RawMessage(values))}
		m.aggregate(&a)
		if got := a.Key + " " + string(*a.Values); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	unknown := client.Aggregate{Key: "1", Unknown: "1 has no plan"}
	m.aggregate(&unknown)
	if unknown.Key != masked || unknown.Unknown != masked {
		t.Errorf("got %+v", unknown)
	}
}
