//go:build cluster

package redis

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ledgertest"
	"github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const (
	modelScope = batch.Scope("calls@default")
	collector  = "disk"
)

func TestRedisAndSQLiteGiveTheSameAnswersToTheSameSteps(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" { // the same few runs each time, unless a seed is given
		_ = flag.Set("rapid.checks", "40")
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.steps", "80")
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{}))
	rapid.Check(t, func(r *rapid.T) {
		m := &machine{now: time.Date(2026, 3, 26, 12, 0, 0, 0, time.UTC)}
		now := func() time.Time { return m.now }
		file, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), now)
		if err != nil {
			r.Fatal(err)
		}
		defer file.Close()
		for i, opened := range []ledgertest.Ledger{file, sharingKeys(t, open(t, Options{Server: serverAt(server.Address), Prefix: rand.Text(), Now: now}))} {
			identity, err := opened.Identity(t.Context())
			if err != nil {
				r.Fatal(err)
			}
			m.sides[i] = side{Ledger: opened, ctx: t.Context(), base: identity.LastTxnID}
		}
		r.Repeat(rapid.StateMachineActions(m))
	})
}

func errorOf[T any](_ T, err error) error { return err }

// machine is the state machine. Its exported methods are the steps.
type machine struct {
	sides [2]side
	now   time.Time
	// txns is what both ledgers have, with TxnIDs from 1.
	txns []ledger.Txn
}

// side is one of the ledgers, whose TxnIDs count on from base.
type side struct {
	ledgertest.Ledger
	ctx  context.Context
	base int64
}

func (s side) own(attempt agent.Attempt) agent.Attempt {
	attempt.TxnID += s.base
	return attempt
}

func (s side) txnsOf(txns []ledger.Txn) []ledger.Txn {
	for i := range txns {
		txns[i].Attempt.TxnID -= s.base
		txns[i].Next = max(txns[i].Next-s.base, 0)
	}
	return txns
}

// both takes a step in each ledger, and compares the answers as JSON, which is how they are stored.
func (m *machine) both(r *rapid.T, step func(side) (any, error)) {
	var answers [2]string
	for i, s := range m.sides {
		answer, err := step(s)
		encoded, _ := json.Marshal(answer) // it is plain data
		answers[i] = fmt.Sprint(string(encoded), " ", err)
	}
	if answers[0] != answers[1] {
		r.Fatalf("the ledgers differ:\n%s\n%s", answers[0], answers[1])
	}
}

func (m *machine) do(r *rapid.T, step func(side) error) {
	m.both(r, func(s side) (any, error) { return nil, step(s) })
}

// attempt draws the latest of some part or, now and then, one that has ended or never was.
func (m *machine) attempt(r *rapid.T) agent.Attempt {
	if len(m.txns) == 0 {
		r.Skip("there is no part")
	}
	attempt := m.txns[rapid.IntRange(0, len(m.txns)-1).Draw(r, "part")].Attempt
	switch rapid.IntRange(0, 11).Draw(r, "slip") {
	case 10:
		attempt.Number--
	case 11:
		attempt.TxnID--
	}
	return attempt
}

func (m *machine) attempts(r *rapid.T) []agent.Attempt {
	all := []agent.Attempt{m.attempt(r)}
	if rapid.Bool().Draw(r, "two parts") {
		all = append(all, m.attempt(r))
	}
	return slices.CompactFunc(all, func(a, b agent.Attempt) bool { return a.TxnID == b.TxnID })
}

var (
	anyKey = rapid.SampledFrom([]string{"a", "b", "c", "d"})
	anyRun = rapid.Int64Range(1, 2)
)

func (m *machine) Claim(r *rapid.T) {
	var parts []batch.Part
	run := anyRun.Draw(r, "run")
	kind := rapid.SampledFrom([]batch.Kind{batch.KindSources, batch.KindSources, batch.KindRequests, batch.KindReplay}).Draw(r, "kind")
	for _, key := range rapid.SliceOfN(anyKey, 1, 3).Draw(r, "keys") {
		part := batch.Part{Kind: kind, Scope: modelScope, Run: run, Collector: collector, Source: agent.Source{Key: key, Size: 100}}
		if kind == batch.KindReplay {
			part.Replay = new(batch.Replay)
		}
		parts = append(parts, part)
	}
	informed := rapid.IntRange(0, 4).Draw(r, "informed") < 4
	m.both(r, func(s side) (any, error) {
		seen := map[string]*agent.Mark{}
		marks, _ := s.Marks(s.ctx, modelScope, collector) // Check has compared them
		for i := 0; informed && i < len(marks); i++ {
			seen[marks[i].Key] = &marks[i]
		}
		txns, err := s.Claim(s.ctx, parts, seen)
		return s.txnsOf(txns), err
	})
}

func (m *machine) Lease(r *rapid.T) {
	attempts := m.attempts(r)
	m.both(r, func(s side) (any, error) {
		var txnIDs []int64
		for _, attempt := range attempts {
			txnIDs = append(txnIDs, s.own(attempt).TxnID)
		}
		txns, err := s.Lease(s.ctx, "holder", txnIDs...)
		return s.txnsOf(txns), err
	})
}

func (m *machine) ClaimKeys(r *rapid.T) {
	attempt := m.attempt(r)
	keys := rapid.SliceOfN(rapid.ByteRange(0, 7), 1, 4).Draw(r, "keys")
	set := dedupe.Set{Agent: "dedupe", Window: time.Minute, Force: rapid.IntRange(0, 9).Draw(r, "force") == 9}
	at := m.now.Add(time.Duration(rapid.IntRange(-3, 0).Draw(r, "age")) * time.Minute)
	m.both(r, func(s side) (any, error) {
		claims := make([]agent.KeyClaim, len(keys))
		for i, key := range keys {
			claims[i] = agent.KeyClaim{Key: [16]byte{key}, Time: at, Slice: int32(key % 3)}
		}
		return claims, s.ClaimKeys(s.ctx, s.own(attempt), set, claims)
	})
}

func (m *machine) StageChunk(r *rapid.T) {
	attempt := m.attempt(r)
	index := rapid.IntRange(0, 2).Draw(r, "index")
	m.do(r, func(s side) error {
		id := batch.ChunkID{Attempt: s.own(attempt), Index: index}
		return s.StageChunk(s.ctx, batch.Chunk{ChunkID: id, Scope: modelScope, Agent: "sum", Records: int64(index + 1)}, []byte("data"))
	})
}

func (m *machine) Commit(r *rapid.T) {
	attempts := m.attempts(r)
	effects := batch.Effects{
		Position:   agent.Position{Offset: rapid.Int64Range(1, 100).Draw(r, "offset")},
		Staged:     []batch.Staged{{Agent: "write", Staged: agent.Staged{Numbered: rapid.Bool().Draw(r, "numbered")}}},
		Cancelled:  rapid.SampledFrom([]string{"", "", "no"}).Draw(r, "cancelled"),
		AbortAfter: rapid.SampledFrom([]int{0, 2}).Draw(r, "abort after"),
		Continue:   rapid.IntRange(0, 4).Draw(r, "hint") == 4,
	}
	effects.Done = !effects.Continue
	m.do(r, func(s side) error {
		var parts []ledger.Commit
		for _, attempt := range attempts {
			parts = append(parts, ledger.Commit{Attempt: s.own(attempt), Effects: effects})
		}
		return errorOf(s.Commit(s.ctx, parts...))
	})
}

func (m *machine) Publish(r *rapid.T) {
	attempt := m.attempt(r)
	anyPublication := rapid.SampledFrom([]ledger.Publication{{}, {Publisher: "p"}, {Done: true}})
	was, now := anyPublication.Draw(r, "was"), anyPublication.Draw(r, "now")
	m.do(r, func(s side) error { return s.SetPublication(s.ctx, s.own(attempt).TxnID, 0, was, now) })
	if now.Done {
		m.do(r, func(s side) error { return s.MarkPublished(s.ctx, s.own(attempt).TxnID) })
	}
}

// StepOfAPart is one of those that take little but the part.
func (m *machine) StepOfAPart(r *rapid.T) {
	attempt := m.attempt(r)
	yes := rapid.Bool().Draw(r, "yes")
	block := rapid.Int64Range(0, 2).Draw(r, "block")
	steps := map[string]func(s side, own agent.Attempt) error{
		"renew":         func(s side, own agent.Attempt) error { return s.Renew(s.ctx, own, block) },
		"release":       func(s side, own agent.Attempt) error { return s.Release(s.ctx, own, &ledger.Failure{Transient: yes}) },
		"keep claim":    func(s side, own agent.Attempt) error { return s.KeepClaim(s.ctx, own.TxnID, yes) },
		"keep shipment": func(s side, own agent.Attempt) error { return s.KeepShipment(s.ctx, own.TxnID, yes) },
		"reclaim":       func(s side, own agent.Attempt) error { return errorOf(s.Reclaim(s.ctx, own.TxnID)) },
		"cancel":        func(s side, own agent.Attempt) error { return s.Cancel(s.ctx, own.TxnID, "why") },
		"forget":        func(s side, own agent.Attempt) error { return s.Forget(s.ctx, own.TxnID) },
	}
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(steps))).Draw(r, "step")
	m.do(r, func(s side) error { return steps[name](s, s.own(attempt)) })
}

// StepOfAnOperator limits the queue, or closes or opens a run.
func (m *machine) StepOfAnOperator(r *rapid.T) {
	run := anyRun.Draw(r, "run")
	switch choice := rapid.IntRange(0, 7).Draw(r, "step"); choice {
	case 0, 1, 2, 3:
		m.do(r, func(s side) error { return s.ForgetRun(s.ctx, run) })
	case 4, 5:
		m.do(r, func(s side) error { return s.CloseRun(s.ctx, run, choice == 5) })
	default:
		m.do(r, func(s side) error { return s.LimitQueue(s.ctx, modelScope, 3*(choice-6)) })
	}
}

func (m *machine) Wait(r *rapid.T) {
	m.now = m.now.Add(rapid.SampledFrom([]time.Duration{time.Second, batch.LeaseTime - time.Second, batch.LeaseTime, 2 * time.Minute}).Draw(r, "time"))
}

// Check compares all that can be read, after each step.
func (m *machine) Check(r *rapid.T) {
	m.both(r, func(s side) (any, error) {
		txns, err := s.Txns(s.ctx, modelScope)
		m.txns = s.txnsOf(txns)
		var shown []any
		for _, t := range m.txns {
			shown = append(shown, t, t.Claimed, t.Leased, t.Waiting, t.RunAborted, t.Failure)
		}
		return shown, err
	})
	m.both(r, func(s side) (any, error) {
		marks, err := s.Marks(s.ctx, modelScope, collector)
		return append([]agent.Mark{}, marks...), err
	})
	m.both(r, func(s side) (any, error) { return s.Queue(s.ctx, modelScope) })
	m.both(r, func(s side) (any, error) { return s.Counts(s.ctx, modelScope, "") })
}
