// Package redisdb connects to servers that speak Redis's protocol, and judges their settings and
// their errors. It knows nothing of what is kept in them.
package redisdb

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weir/weir/internal/infra/retry"
)

// ReplicaTimeout is how long a write waits for replicas.
const ReplicaTimeout = 2 * time.Second

// Server says how to reach one.
type Server struct {
	// Addresses is the server, some nodes of a Redis Cluster or, if Master is set, the sentinels.
	Addresses []string
	// Master is the name under which the sentinels know the server.
	Master                               string
	Username, Password, SentinelPassword string
	TLS                                  *tls.Config
}

// Client returns a client, which connects when it is first used.
func (s Server) Client() *redis.Client {
	if s.Master != "" {
		return redis.NewFailoverClient(s.options().Failover())
	}
	return redis.NewClient(s.options().Simple())
}

// ClusterClient returns a client of a Redis Cluster, which connects when it is first used.
func (s Server) ClusterClient() *redis.ClusterClient {
	options := s.options().Cluster()
	// A master that has died redirects nobody to its successor.
	options.ClusterStateReloadInterval = 2 * time.Second
	return redis.NewClusterClient(options)
}

func (s Server) options() *redis.UniversalOptions {
	silence()
	return &redis.UniversalOptions{
		Addrs: s.Addresses, MasterName: s.Master, TLSConfig: s.TLS,
		Username: s.Username, Password: s.Password, SentinelPassword: s.SentinelPassword,
		ContextTimeoutEnabled: true, DialTimeout: 2 * time.Second, ReadTimeout: 2 * ReplicaTimeout,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

// silence ends the client's own log, since every error that it would log is returned as well.
var silence = sync.OnceFunc(logging.Disable)

// passingReplies start the errors of a server that is starting, busy, full, or changing its role or its slots.
var passingReplies = []string{
	"LOADING ", "BUSY ", "TRYAGAIN ", "NOSCRIPT ",
	"OOM ", "MISCONF ", "ERR max number of clients",
	"READONLY ", "MASTERDOWN ", "NOREPLICAS ", "UNBLOCKED ", "ERR WAIT cannot be used with replica", "ERR WAITAOF cannot be used with replica",
	"CLUSTERDOWN ", "MOVED ", "ASK ",
}

// Explain names the server in an error of the client, and marks it as transient if it may pass. Of the
// server's own errors it marks only those that are known to: a fault in a script never does.
func Explain(server string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", server, err)
	if reply, answered := errors.AsType[redis.Error](err); answered && !passes(reply.Error()) {
		return err
	}
	return retry.Transient(err)
}

func passes(reply string) bool {
	return slices.ContainsFunc(passingReplies, func(start string) bool {
		// Before Redis 7, a script puts the error of its command after words of its own.
		return strings.HasPrefix(reply, start) || strings.Contains(reply, " -"+start)
	})
}

// IsForbidden reports whether a server lacks a command, or keeps it from this user.
func IsForbidden(err error) bool {
	return redis.HasErrorPrefix(err, "unknown command") || redis.HasErrorPrefix(err, "unknown subcommand") ||
		redis.HasErrorPrefix(err, "Unsupported CONFIG") || redis.IsPermissionError(err)
}
