//go:build cluster

package connectors

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/weir/weir/deploy/local"
)

func TestHTTPCollector(t *testing.T) {
	testCollector(t, func(s *site) origin {
		address, err := local.FreeAddress()
		s.must(err)
		return origin{
			agents: []string{fmt.Sprintf("http: {listen: %q, tokens: {env: SECRET}}", address), "decode: {format: jsonl, type: Row}"},
			secret: "sesame", listens: true,
			put: func(rows []row) error {
				return exec.Command("curl", "--fail", "--noproxy", "*", "--oauth2-bearer", "sesame", "--data-binary", asLines(rows), "http://"+address).Run()
			},
		}
	})
}

func TestForwarderToAnotherWorkflow(t *testing.T) {
	testForwarder(t, func(s *site) destination {
		s.write("other/workflow.yaml", "name: other\ntypes: {Row: {id: string, n: int}}\nagents: [receive: Row, encode: jsonl, write: out]")
		d := s.inFolder(s.path("other/out"), "send: other")
		delivered := d.visible
		d.inLedger = true
		d.visible = func() []row {
			s.weir("run", "other")
			return delivered()
		}
		return d
	})
}
