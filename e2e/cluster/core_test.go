//go:build cluster

package cluster

import (
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/e2e/scenario/core"
)

func TestAMobileCoreLosesNoAcknowledgedRecordToKills(t *testing.T) {
	t.Parallel()
	for example, send := range core.Senders {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, 1)
			j.up(nil)
			address, err := local.FreeAddress()
			j.must(err)
			j.weir("init", "--example", example, "--dir", j.path(example))
			j.weir("deploy", j.path(example))
			j.run("start", example, "--var", "listen="+address, "--var", "out="+j.out)
			load := scenario.StartLoad(t.Context(), send, address)
			j.must(load.AwaitMore(100))
			for _, name := range []string{"collector", "processor"} {
				j.Replicas(name)[0].Kill()
				j.add(name)
				j.must(load.AwaitMore(100))
			}
			j.finishEvents(load)
		})
	}
}
