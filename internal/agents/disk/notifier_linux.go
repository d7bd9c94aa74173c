package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// notifier hears from the kernel what has changed in some folders. It is asked and does not call,
// so a file that is written without a pause costs nothing between two checks.
type notifier struct {
	// fd is negative once it is closed, or if the kernel has refused, and the notifier then hears nothing.
	fd      int
	folders map[int]string
	buffer  []byte
}

func newNotifier() *notifier {
	fd, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return &notifier{fd: fd, folders: map[int]string{}, buffer: make([]byte, 16<<10)}
}

func (n *notifier) close() {
	_ = unix.Close(n.fd)
	n.fd = -1
}

// add passes over a folder that the kernel has no room for.
func (n *notifier) add(folder string) {
	const changes = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	if watch, err := unix.InotifyAddWatch(n.fd, folder, changes); err == nil {
		n.folders[watch] = folder
	}
}

// maxDrained ends a drain, however fast the events come.
const maxDrained = 10_000

// drain returns the files that it has heard of since the last call, and their folders.
func (n *notifier) drain() (paths []string, isComplete bool) {
	isComplete = true
	for n.fd >= 0 && len(paths) < maxDrained {
		size, err := unix.Read(n.fd, n.buffer)
		if err != nil {
			return paths, isComplete && errors.Is(err, unix.EAGAIN)
		}
		for events := n.buffer[:size]; len(events) > 0; {
			watch := int(int32(binary.NativeEndian.Uint32(events)))
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			events = events[end:]

			folder := n.folders[watch]
			paths = append(paths, folder, filepath.Join(folder, string(name)))
			isComplete = isComplete && mask&unix.IN_Q_OVERFLOW == 0
			if mask&unix.IN_IGNORED != 0 {
				delete(n.folders, watch)
			}
		}
	}
	return paths, n.fd < 0
}

// hasTimelessFolders reports whether a folder may keep its times when it gains a file, as one in a mounted bucket does.
func hasTimelessFolders(folder string) bool {
	var system unix.Statfs_t
	return unix.Statfs(folder, &system) != nil || uint32(system.Type) == unix.FUSE_SUPER_MAGIC
}
