//go:build !linux

package local

import "syscall"

// Only Linux tells a child that its parent has died.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}
