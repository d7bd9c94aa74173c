package local

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// SentinelMaster is the name under which a Sentinel knows the Redis that it watches.
const SentinelMaster = "weir"

// RedisOptions changes a Redis, or a Sentinel, from its defaults.
type RedisOptions struct {
	// Config holds further lines of the configuration, which override the safe settings.
	Config   []string
	Password string
	// TLS makes the server speak only TLS. It asks clients for no certificate.
	TLS *Certificate
	// Recent takes the Redis that .ci/run puts in .tools/redis, since Debian's has no WAITAOF.
	Recent bool
}

// Redis is a Redis server or a Sentinel.
type Redis struct {
	*Process
	Address string
	options RedisOptions
}

// StartRedis starts an empty Redis, which neither evicts nor forgets, in a new folder of dir.
func StartRedis(dir string, options RedisOptions) (*Redis, error) {
	return startRedis(dir, "redis-server", "Ready to accept connections", options, options.serverConfig())
}

// Password returns the password that it asks for.
func (r *Redis) Password() string { return r.options.Password }

// StartReplica starts a replica with the options of r, and waits until it has caught up.
func (r *Redis) StartReplica(dir string) (*Redis, error) {
	config := append(r.options.serverConfig(), "replicaof 127.0.0.1 "+portOf(r.Address))
	replica, err := startRedis(dir, "redis-server", "sync: Finished with success", r.options, config)
	if err == nil {
		replica.readyText = r.readyText // by its next start it may be the master
	}
	return replica, err
}

// StartSentinel starts a Sentinel that watches r as [SentinelMaster], and fails over by
// itself after a second. The options are the Sentinel's own. Start the replicas first.
func (r *Redis) StartSentinel(dir string, options RedisOptions) (*Redis, error) {
	config := []string{
		"sentinel monitor " + SentinelMaster + " 127.0.0.1 " + portOf(r.Address) + " 1",
		"sentinel down-after-milliseconds " + SentinelMaster + " 1000",
		"sentinel failover-timeout " + SentinelMaster + " 5000",
	}
	if r.options.Password != "" {
		config = append(config, "sentinel auth-pass "+SentinelMaster+" "+strconv.Quote(r.options.Password))
	}
	return startRedis(dir, "redis-sentinel", "+monitor master", options, config)
}

// Save kills the server, and copies its append-only files to a new folder.
func (r *Redis) Save(to string) error {
	r.Kill()
	return os.CopyFS(to, os.DirFS(r.appendOnlyDir()))
}

// Load starts the server anew, with only what Save has copied.
func (r *Redis) Load(from string) error {
	r.Kill()
	if err := os.RemoveAll(r.appendOnlyDir()); err != nil {
		return err
	}
	if err := os.CopyFS(r.appendOnlyDir(), os.DirFS(from)); err != nil {
		return err
	}
	return r.Start()
}

func (r *Redis) appendOnlyDir() string {
	return filepath.Join(filepath.Dir(r.LogFile), "appendonlydir")
}

func (o RedisOptions) serverConfig() []string {
	return []string{
		"maxmemory-policy noeviction", "appendonly yes", "appendfsync always", `save ""`,
		"repl-diskless-sync-delay 0", "masterauth " + strconv.Quote(o.Password),
	}
}

func startRedis(dir, program, readyText string, options RedisOptions, config []string) (*Redis, error) {
	dir, address, err := makePlace(dir, program)
	if err != nil {
		return nil, err
	}
	listen := []string{"port " + portOf(address)}
	if c := options.TLS; c != nil {
		listen = []string{
			"port 0", "tls-port " + portOf(address), "tls-replication yes", "tls-auth-clients optional",
			"tls-ca-cert-file " + strconv.Quote(c.CAFile), "tls-cert-file " + strconv.Quote(c.CertFile), "tls-key-file " + strconv.Quote(c.KeyFile),
		}
	}
	common := []string{"bind 127.0.0.1", "dir " + strconv.Quote(dir), "requirepass " + strconv.Quote(options.Password)}
	file := filepath.Join(dir, "redis.conf")
	if err := writeLines(file, slices.Concat(common, listen, config, options.Config)); err != nil {
		return nil, err
	}
	if options.Recent {
		root, err := Root()
		if err != nil {
			return nil, err
		}
		program = filepath.Join(root, ".tools", "redis", "bin", program)
	}
	r := &Redis{newProcess(filepath.Join(dir, "log"), readyText, program, file), address, options}
	return r, r.Start()
}
