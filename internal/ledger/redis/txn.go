package redis

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// stored is the hash of a batch. What the script need not look into is JSON.
type stored struct {
	TxnID   int64  `redis:"txn"`
	Attempt int    `redis:"attempt"`
	State   string `redis:"state"`
	Running bool   `redis:"running"`
	Claimed bool   `redis:"claimed"`
	Next    int64  `redis:"next"`
	Aborts  bool   `redis:"aborts"`
	Aborted bool   `redis:"run_aborted"`
	Holder  string `redis:"holder"`
	Cancel  string `redis:"cancel"`

	Crashes        int   `redis:"deaths"`
	CrashesInBlock int   `redis:"deaths_in_block"`
	CrashBlock     int64 `redis:"death_block"`

	Now          int64 `redis:"now"`
	HeldUntil    int64 `redis:"held_until"`
	WaitingUntil int64 `redis:"waiting_until"`
	CommittedAt  int64 `redis:"committed_at"`

	Claim     string `redis:"claim"`
	Effects   string `redis:"effects"`
	Sequences string `redis:"sequences"`
	Failure   string `redis:"failure"`
}

func txnsOf(reply *redis.Cmd) (txns []ledger.Txn, _ error) {
	each, err := reply.Slice()
	if err != nil {
		return nil, err
	}
	for _, one := range each {
		txn, err := txnOf(redis.NewCmdResult(one, nil))
		if err != nil {
			return nil, err
		}
		txns = append(txns, txn)
	}
	return txns, nil
}

func txnOf(reply *redis.Cmd) (ledger.Txn, error) {
	flat, err := reply.StringSlice()
	if err != nil {
		return ledger.Txn{}, err
	}
	fields := map[string]string{}
	for i := 0; i+1 < len(flat); i += 2 {
		fields[flat[i]] = flat[i+1]
	}
	var s stored
	err = redis.NewMapStringStringResult(fields, nil).Scan(&s)
	txn := ledger.Txn{
		Attempt: agent.Attempt{TxnID: s.TxnID, Number: s.Attempt},
		State:   ledger.State(s.State), Running: s.Running, Next: s.Next, Aborts: s.Aborts,
		RunAborted: s.Aborted, Holder: s.Holder, Cancel: s.Cancel,
		Crashes: ledger.Crashes{Total: s.Crashes, InBlock: s.CrashesInBlock, Block: s.CrashBlock},
		Claimed: s.Claimed, Leased: s.Now < s.HeldUntil, Waiting: s.Now < s.WaitingUntil,
	}
	if s.CommittedAt != 0 {
		txn.CommittedAt = time.UnixMilli(s.CommittedAt).UTC()
	}
	if err == nil {
		txn.Part, err = batch.DecodePart([]byte(s.Claim))
	}
	var sequences []int64
	err = errors.Join(err, fromJSON(s.Effects, &txn.Effects),
		fromJSON(s.Failure, &txn.Failure), fromJSON(s.Sequences, &sequences))
	if err == nil {
		txn.Publications, err = publicationsOf(fields, len(txn.Effects.Staged))
	}
	if err != nil {
		return ledger.Txn{}, fmt.Errorf("batch %d is damaged in Redis: %w", s.TxnID, err)
	}
	for i, staged := range txn.Effects.Staged {
		if staged.Numbered && len(sequences) > 0 {
			txn.Effects.Staged[i].Sequence, sequences = sequences[0], sequences[1:]
		}
	}
	return txn, nil
}

// publicationField and the index of a staged output name a field of the batch's hash.
const publicationField = "publication "

func publicationsOf(fields map[string]string, staged int) (all map[int]ledger.Publication, _ error) {
	for i := range staged {
		text, found := fields[fmt.Sprint(publicationField, i)]
		if !found {
			continue
		}
		var publication ledger.Publication
		if err := fromJSON(text, &publication); err != nil {
			return nil, err
		}
		if all == nil {
			all = map[int]ledger.Publication{}
		}
		all[i] = publication
	}
	return all, nil
}

func fromJSON(text string, target any) error {
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), target)
}

// asJSON is an argument that the client sends as JSON.
type asJSON struct{ of any }

func (j asJSON) MarshalBinary() ([]byte, error) { return json.Marshal(j.of) }
