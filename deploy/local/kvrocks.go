package local

import (
	"path/filepath"
	"slices"
)

// Kvrocks is an Apache Kvrocks server.
type Kvrocks struct {
	*Process
	Address string
}

// StartKvrocks starts an empty Kvrocks, which syncs each write, in a new folder of dir. config holds further
// lines of its configuration.
func StartKvrocks(dir string, config ...string) (*Kvrocks, error) {
	dir, address, err := makePlace(dir, "kvrocks")
	if err != nil {
		return nil, err
	}
	common := []string{"bind 127.0.0.1", "port " + portOf(address), "dir " + dir, "log-dir stdout", "workers 2", "rocksdb.write_options.sync yes"}
	file := filepath.Join(dir, "kvrocks.conf")
	if err := writeLines(file, slices.Concat(common, config)); err != nil {
		return nil, err
	}
	return startKvrocks(dir, address, "-c", file)
}

// startKvrocks runs the program that .ci/run puts in .tools/kvrocks.
func startKvrocks(dir, address string, args ...string) (*Kvrocks, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	program := filepath.Join(root, ".tools", "kvrocks", "bin", "kvrocks")
	k := &Kvrocks{newProcess(filepath.Join(dir, "log"), "Ready to accept connections", append([]string{program}, args...)...), address}
	return k, k.Start()
}
