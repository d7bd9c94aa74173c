//go:build !linux

package sqlite

func preferHugePages([]byte) {}
