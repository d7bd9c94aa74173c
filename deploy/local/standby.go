package local

import (
	"path/filepath"
	"slices"
)

// StartStandby starts a server that follows p by streaming replication. It logs to a new folder of
// dir, and its data go with those of p.
func (p *Postgres) StartStandby(dir string) (*Process, error) {
	dir, address, err := makePlace(dir, "standby")
	if err != nil {
		return nil, err
	}
	data := filepath.Base(dir)
	standby := newProcess(filepath.Join(dir, "log"), "started streaming WAL",
		filepath.Join(filepath.Dir(p.args[0]), "pg_basebackup"), "--pgdata", data, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync",
		"--host", "127.0.0.1", "--port", portOf(p.Address), "--username", PostgresUser)
	standby.stopSignal = p.stopSignal
	standby.killSignal = p.killSignal
	standby.dir = p.dir
	standby.user = p.user
	standby.env = append(slices.Clone(p.env), "PGPASSWORD="+p.Password)
	if err := standby.run(); err != nil {
		return nil, err
	}
	// Of two values for one option, the later counts.
	standby.args = append(slices.Clone(p.args), "-D", data, "-p", portOf(address))
	return standby, standby.Start()
}
