package sqlite

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const page = 4096

func upTo(last int) (keys []int) {
	for key := 1; key <= last; key++ {
		keys = append(keys, key)
	}
	return keys
}

func (k *keeper) expectSeen(keys []int) {
	k.Helper()
	verdicts := k.judge(false, keys...)
	others := slices.DeleteFunc(verdicts, func(v agent.Verdict) bool { return v == agent.KeySeen })
	if len(others) > 0 {
		k.Fatalf("%d of %d keys that have committed are not seen", len(others), len(keys))
	}
}

// withIndex commits keys, and returns the path and the content of their index.
func (k *keeper) withIndex(keys []int) (path string, content []byte) {
	k.judge(true, keys...)
	path = k.indexPath()
	k.restart(false)
	content, err := os.ReadFile(path)
	k.ok(err)
	return path, content
}

func (k *keeper) overwrite(path string, offset int, content []byte) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	k.ok(err)
	_, err = file.WriteAt(content, int64(offset))
	k.ok(err)
	k.ok(file.Close())
}

// tryClaim returns the error of a batch's first claim, which is of the key 2.
func (k *keeper) tryClaim() error {
	set := dedupe.Set{Agent: indexedSet.agent, Window: 10 * time.Hour}
	return k.begin().Claim(k.Context(), set, []agent.KeyClaim{{Key: [keySize]byte{'2'}}})
}

func TestNoDamagedPageOfAnIndexLetsARepeatThrough(t *testing.T) {
	for name, damage := range map[string]func(index []byte, offset int) []byte{
		"zeroed":    func([]byte, int) []byte { return make([]byte, page) },
		"misplaced": func(index []byte, offset int) []byte { return index[(offset+page)%(4*page):][:page] },
		"one bit":   func(index []byte, offset int) []byte { return []byte{index[offset] ^ 1} },
	} {
		t.Run(name, func(t *testing.T) {
			keys := upTo(1500)
			k := newKeeper(t, new(time.Now()), 1)
			path, index := k.withIndex(keys)
			for offset := 0; offset < len(index); offset += page {
				for _, rebuilt := range pathsFrom(k.path + "-keys") {
					k.ok(os.Remove(rebuilt))
				}
				k.ok(os.WriteFile(path, index, 0o666))
				k.overwrite(path, offset, damage(index, offset))
				k.expectSeen(keys)
				k.restart(false)
			}
		})
	}
}

func TestAnIndexThatIsDamagedWhileInUseIsRebuilt(t *testing.T) {
	keys := upTo(1500)
	k := newKeeper(t, new(time.Now()), 1)
	path, _ := k.withIndex(keys)
	k.expectSeen(keys)
	k.overwrite(path, page, make([]byte, page))
	k.expectSeen(keys)
	k.restart(false)
	k.expectSeen(keys)
	if k.indexes() == 0 {
		t.Error("there is no new index")
	}
}

func TestDamageThatNoClaimMetIsNotCarriedIntoTheNextIndex(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	path, index := k.withIndex([]int{123456})
	k.overwrite(path, bytes.Index(index, []byte("123456")), []byte("9"))
	for key := range 2 * mergeWidth {
		k.judge(true, key)
		k.indexes()
	}
	k.restart(false)
	k.expectSeen([]int{123456, 2})
}

func TestDamagedKeysInTheLedgerStopTheirWorkflowUntilTheirWindowHasPassed(t *testing.T) {
	for name, change := range map[string]string{
		"one key":                        `keys = CAST('x' || substr(keys, 2) AS BLOB)`,
		"cut short":                      `keys = substr(keys, 17)`,
		"blank, from an earlier release": `keys = zeroblob(length(keys)), checksum = NULL`,
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
			k := newKeeper(t, &now, 1<<40)
			k.judge(true, 1, 2, 3)
			k.ok(k.db.Exec(k.Context(), `UPDATE key_packs SET `+change))
			k.restart(false)
			err := k.tryClaim()
			if err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "until 2026-03-26T10:00:00Z; "+Remedy) {
				t.Fatalf("got %v", err)
			}
			now = now.Add(11 * time.Hour)
			k.judge(true, 4)
			k.restart(false)
			k.expectSeen([]int{4})
		})
	}
}

func TestAZeroedPageOfTheLedgersKeysIsNamed(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	k.judge(true, upTo(5000)...)
	k.ok(k.Close())
	content, err := os.ReadFile(k.path)
	k.ok(err)
	k.overwrite(k.path, bytes.Index(content, []byte("2500\x00"))/(2*page)*(2*page), make([]byte, 2*page))
	k.open()
	if err := k.tryClaim(); err == nil || !strings.Contains(err.Error(), "weir restore") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedIndexIsNotRebuiltFromDamagedKeys(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	path, index := k.withIndex([]int{1, 2, 3})
	k.overwrite(path, bytes.Index(index, []byte("2\x00\x00\x00\x00\x00\x00\x00\x00")), []byte("9"))
	k.ok(k.db.Exec(k.Context(), `UPDATE key_packs SET keys = zeroblob(length(keys))`))
	if err := k.tryClaim(); err == nil || !strings.Contains(err.Error(), "weir restore") {
		t.Errorf("got %v", err)
	}
}
