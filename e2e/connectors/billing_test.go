//go:build cluster

package connectors

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
)

// billingService serves a mock. Its first answer never arrives, since its sender is killed.
type billingService struct {
	api billingAPI
	// victim gets the process to kill.
	victim chan *process
	mu     sync.Mutex
	billed map[string]use
}

func (b *billingService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer an-api-key" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	b.api(w, r, b.billed)
	if p, isFirst := <-b.victim; isFirst {
		_ = p.Process.Kill() // the test checks how it has ended
	}
}

func (b *billingService) uses() []use {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.billed), func(x, y use) int { return cmp.Compare(x.units, y.units) })
}

func TestBillingExamplesBillEachUseOnceThroughAKill(t *testing.T) {
	t.Parallel()
	for example, api := range map[string]billingAPI{"stripe-meters": stripeAPI, "lago-events": lagoAPI, "openmeter-events": openMeterAPI} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			service := &billingService{api: api, victim: make(chan *process, 1), billed: map[string]use{}}
			server := httptest.NewServer(service)
			t.Cleanup(server.Close)
			s := newSite(t)
			s.secret = "an-api-key"
			system := s.copyExample(example, "system.yaml")
			system = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).ReplaceAllString(system, server.URL)
			s.write("system.yaml", regexp.MustCompile(`env: \w+`).ReplaceAllString(system, "env: SECRET"))
			want := s.writeUses(130)

			first := s.start("", "run", ".")
			service.victim <- first
			close(service.victim)
			s.exits(-1, first)
			if len(service.uses()) == 0 {
				t.Fatal("nothing was billed before the kill")
			}
			s.weir("run", ".")
			if got := service.uses(); !slices.Equal(got, want) {
				t.Errorf("expected %v\nbut got %v", want, got)
			}
			s.says(s.weir("audit", "--by", "workflow", "--json"), `"out":130,`, `"errors":0`)
		})
	}
}

// writeUses replaces an example's sample by recent uses, in the order of their units.
func (s *site) writeUses(count int64) (uses []use) {
	moment := time.Now().Add(-time.Hour).UTC()
	text := "id,customer,meter,time,units\n"
	for i := range count {
		u := use{"A&B=é +1", "api_calls", moment.Unix(), i + 1}
		uses = append(uses, u)
		text += fmt.Sprintf("%d,%s,%s,%s,%d\n", i, u.customer, u.meter, moment.Format(time.RFC3339), u.units)
	}
	s.write("sample/usage.csv", text)
	return uses
}
