package redis

import (
	"context"
	"crypto/aes"
	"encoding/binary"
	"math"

	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

// scrambler maps keys one to one onto keys that fill the buckets evenly, whatever an agent gives.
var scrambler, _ = aes.NewCipher(make([]byte, 16)) // the size is valid

// ClaimKeys implements [dedupe.Store].
func (l *Ledger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	packed := make([]byte, 0, 28*len(claims))
	key := make([]byte, aes.BlockSize)
	for i, claim := range claims {
		seconds := math.NaN() // neither before nor after anything
		if !claim.Time.IsZero() {
			seconds = float64(claim.Time.Unix())
		}
		scrambler.Encrypt(key, claims[i].Key[:])
		packed = binary.BigEndian.AppendUint64(append(append(packed, key[:4]...), key...), math.Float64bits(seconds))
	}
	verdicts, err := l.step(ctx, "claimKeys", attempt.TxnID, attempt.Number, l.keyCalls.Add(1),
		set.Agent, math.Ceil(set.Window.Seconds()), set.Force, l.firstBuckets, packed).Text()
	for i := range len(verdicts) {
		claims[i].Verdict = agent.Verdict(verdicts[i])
	}
	return err
}
