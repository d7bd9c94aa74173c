//go:build cluster

package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/deploy/local"
)

func TestAShardOfTheKeyStoreDiesAndIsResharded(t *testing.T) {
	t.Parallel()
	servers, err := sharedServers()
	must(t, err)
	keys, err := local.StartRedisCluster(t.Context(), t.TempDir(), 3, local.RedisOptions{Password: "sesame"})
	must(t, err)
	t.Cleanup(keys.Kill)
	j := newJobOn(t, servers, 2*filesPerFault, local.StackOptions{Env: []string{
		"WEIR_KEYS_ADDRESSES=" + strings.Join(keys.Addresses(), ","), "WEIR_KEYS_CLUSTER=true", "WEIR_KEYS_PASSWORD=sesame",
	}})
	j.up(nil)
	j.start("--watch")
	j.amid("kill -9 and restart of a shard of the key store", func() {
		keys.Shards[1].Kill()
		j.must(keys.Shards[1].Start())
	})
	j.amid("a resharding of the key store", func() {
		_, err := keys.Reshard(t.Context(), keys.Shards[0], keys.Shards[2])
		j.must(err)
	})
	j.finish()
}

func TestTheProfilesKeyStoreIsRefusedOnceEmptiedAndComesBackFromABackup(t *testing.T) {
	t.Parallel()
	servers, _ := withOwnRedis(t)
	j := newJobOn(t, servers, 2, local.StackOptions{})
	keys, err := j.StartKeyStore()
	must(t, err)
	t.Cleanup(keys.Kill)
	password, err := os.ReadFile(filepath.Join(filepath.Dir(j.TokenFile), "keys-password"))
	must(t, err)
	admin := redis.NewClient(&redis.Options{Addr: keys.Address, Password: string(password)})
	defer admin.Close()
	j.up(nil)
	j.feed(1)
	j.start("--wait")
	j.must(j.Stop())
	j.offline("nothing is lost", "restore", "--accept-lost-keys")
	j.offline("backup", "backup", j.path("backup"))

	j.must(admin.FlushAll(t.Context()).Err())
	processor := j.add("processor")
	if err := processor.Wait(); err == nil || !strings.Contains(err.Error(), "the key store at "+keys.Address+" has been emptied") {
		t.Fatalf("the processor has ended with %v", err)
	}
	j.offline("accepted as it is", "restore", "--accept-lost-keys")
	j.offline("Restored.", "restore", j.path("backup"), "--replace")

	j.must(j.boot())
	first, err := filepath.Glob(filepath.Join(j.in, "*"))
	j.must(err)
	content, err := os.ReadFile(first[0])
	j.must(err)
	// A call with no key has its block judged record by record, and that must find the keys that came as columns.
	keyless := `"a","100","02079460123","out","100","SIP/a","SIP/b","Dial","","2026-03-26 10:00:00","2026-03-26 10:00:05",` +
		`"2026-03-26 10:01:05",65,60,"ANSWERED","DOCUMENTATION","",""` + "\n"
	j.must(os.WriteFile(j.path("again.csv"), append([]byte(keyless), content...), 0o666))
	j.unfed = []string{j.path("again.csv")}
	j.feed(1)
	if run := j.start("--wait"); run.Out != 0 || run.Errors != 1 || run.Duplicates == 0 {
		t.Errorf("a file that came again after the restore gave %+v", run)
	}
}
