package status

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/weir/weir/internal/infra/retry"
)

// probeTime is how long an instance has to test a connection.
const probeTime = 15 * time.Second

// Probe has each instance test a connection, and returns the faults in their order. An
// empty one means that the test has passed.
func Probe(ctx context.Context, s Store, instances []Instance, connection string) ([]string, error) {
	id, faults := rand.Text(), make([]string, len(instances))
	for _, instance := range instances {
		if err := post(ctx, s, "probe/"+instance.ID+"/"+id, connection, probeTime); err != nil {
			return nil, err
		}
	}
	var answers map[string]string
	for asked := time.Now(); len(answers) < len(instances) && time.Since(asked) < probeTime; {
		err := retry.Sleep(ctx, heartbeat/10)
		if err == nil {
			answers, err = read[string](ctx, s, "answer/"+id+"/")
		}
		if err != nil {
			return nil, err
		}
	}
	for i, instance := range instances {
		var answered bool
		if faults[i], answered = answers[instance.ID]; !answered {
			faults[i] = "the service did not answer"
		}
	}
	return faults, nil
}

func (i Instance) answer(ctx context.Context, s Store, test func(context.Context, string) error) {
	probes, _ := read[string](ctx, s, "probe/"+i.ID+"/") // the next heartbeat tries again
	for id, connection := range probes {
		if post(ctx, s, "probe/"+i.ID+"/"+id, "", 0) != nil {
			continue
		}
		go func() { // a slow server must not make the instance look dead
			var fault string
			if err := test(ctx, connection); err != nil {
				fault = err.Error()
			}
			_ = post(ctx, s, "answer/"+id+"/"+i.ID, fault, probeTime) // or else it counts as silent
		}()
	}
}
