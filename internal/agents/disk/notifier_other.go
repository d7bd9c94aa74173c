//go:build !linux

package disk

// notifier hears nothing here: kqueue would hold every file open.
type notifier struct{}

func newNotifier() *notifier { return new(notifier) }

func (*notifier) close() {}

func (*notifier) add(string) {}

func (*notifier) drain() (paths []string, isComplete bool) { return nil, true }

func hasTimelessFolders(string) bool { return false }
