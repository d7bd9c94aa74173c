package cli_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/weir/weir/internal/cli"
)

func TestTheSchemaInTheDocsIsCurrent(t *testing.T) {
	var printed, problems bytes.Buffer
	if code := cli.Execute([]string{"schema"}, &printed, &problems, nil); code != 0 {
		t.Fatalf("exit code %d: %s", code, &problems)
	}
	if kept, err := os.ReadFile("../../docs/format.schema.json"); err != nil || !bytes.Equal(kept, printed.Bytes()) {
		t.Errorf("run: go run ./cmd/weir schema > docs/format.schema.json (%v)", err)
	}
}
