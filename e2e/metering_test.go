package e2e

import (
	"path/filepath"
	"testing"
)

func TestTheMobilePlanTutorialAdjustsAndCorrectsABundle(t *testing.T) {
	t.Parallel()
	followExample(t, "mobile-plan")
}

func TestTheSaaSTutorialBillsRequestsAndStorage(t *testing.T) {
	t.Parallel()
	followExample(t, "saas-metering")
}

// followExample follows an example's README in the folder that weir init writes.
func followExample(t *testing.T, name string) {
	t.Helper()
	parent := t.TempDir()
	typeIn(t, parent, "weir init --example "+name)
	dir := filepath.Join(parent, name)
	follow(t, filepath.Join(dir, "README.md"), dir)
}
