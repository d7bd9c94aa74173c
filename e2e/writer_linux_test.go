package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestLong_ALastRecordWaitsWhileItsFileIsOpenForWriting(t *testing.T) {
	t.Parallel()
	for _, after := range []string{"copies: read", "after: delete, settle: 1s"} {
		j := newJob(t, 2000, 1)
		j.edit("workflow.yaml", "copies: read", after)
		names, _ := j.list("in")
		whole, err := os.ReadFile(j.path("in", names[0]))
		j.must(err)
		writer, err := os.Create(j.path("in", names[0]))
		j.must(err)
		pause := strings.LastIndex(string(whole), `","`) // where the rest of the line could still be decoded
		for _, piece := range [][]byte{whole[:pause], whole[pause : len(whole)-1]} {
			_, err = writer.Write(piece)
			j.must(err)
			j.must(scenario.Age(j.path("in")))
			j.weir(runArgs...)
			j.refused("is waiting for its writer to go on after byte", "audit")
		}
		j.must(writer.Close())
		j.weir(runArgs...)
		j.checkRated()
	}
}
