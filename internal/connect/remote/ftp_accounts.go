package remote

import (
	"sync"

	"github.com/weir/weir/pkg/agent"
)

// maxFTPSessions is a usual limit for one user or address.
const maxFTPSessions = 8

// account is all that a sign-in depends on.
type account struct {
	scheme, host, user, secret string
	ca                         agent.Path
}

// ftpAccounts lets all agents of the process share a user's sessions, since the server counts them together.
var ftpAccounts = accounts{pools: map[account]*pool{}, users: map[account]int{}}

type accounts struct {
	mu    sync.Mutex
	pools map[account]*pool
	users map[account]int
}

// join returns an account's pool, and what to call when that is no longer needed.
func (all *accounts) join(a account) (p *pool, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.users[a] == 0 {
		all.pools[a] = newPool(maxFTPSessions)
	}
	all.users[a]++
	p = all.pools[a]
	return p, sync.OnceFunc(func() {
		if all.leave(a) {
			p.close()
		}
	})
}

func (all *accounts) leave(a account) (last bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.users[a]--
	if all.users[a] > 0 {
		return false
	}
	delete(all.users, a)
	delete(all.pools, a)
	return true
}
