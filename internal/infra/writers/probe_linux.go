package writers

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Open reports whether some process, this one included, has the file open for writing.
// Where that cannot be told, known is false and open means nothing: on a system other than
// Linux, on a file system that other machines can write to, or for another user's file.
//
// It tries a read lease, which the kernel refuses while anyone has the file open for
// writing. A writer that arrives during the lease raises SIGIO, which Go programs ignore.
func Open(path string) (open, known bool) {
	// O_NONBLOCK keeps a named pipe, or another's lease, from blocking the call.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer func() { _ = unix.Close(fd) }()

	if !isLocal(fd) {
		return false, false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err != nil {
		busy := errors.Is(err, unix.EAGAIN)
		return busy, busy
	}
	// Closing is not enough: a child that is being forked holds a copy of the descriptor.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return false, true
}

// The magic numbers of shared file systems that x/sys has no name for.
const (
	gfs2Magic   = 0x01161970
	gpfsMagic   = 0x47504653
	lustreMagic = 0x0bd00bd0
	beegfsMagic = 0x19830326
	vboxsfMagic = 0x786f4256
)

// isLocal reports whether this kernel sees every writer of the file.
func isLocal(fd int) bool {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC,
		unix.AFS_FS_MAGIC, unix.CODA_SUPER_MAGIC, unix.NCP_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC,
		gfs2Magic, gpfsMagic, lustreMagic, beegfsMagic, vboxsfMagic:
		return false
	}
	return true
}
