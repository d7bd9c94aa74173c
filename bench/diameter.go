package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
)

// measureDiameter sends accounting requests as fast as they are answered, by turns to a server that only answers and to the
// example diameter-usage. weir then gets twice what it has taken, with keys kept for seconds so that they do not hide the queue.
func measureDiameter(ctx context.Context, o options, scratch string) error {
	peer := filepath.Join(scratch, "peer")
	if said, err := exec.CommandContext(ctx, "go", "build", "-C", "bench/peers/diameter", "-o", peer, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("build the server that only answers: %w: %s", err, said)
	}
	var bestPeer, bestWeir int
	for range o.runs {
		address, err := local.FreeAddress()
		if err != nil {
			return err
		}
		steady := accountingLoad{lasts: 10 * time.Second}
		answered, err := steady.against(exec.CommandContext(ctx, peer, address), address)
		if err != nil {
			return err
		}
		stored, err := loadExample(ctx, o.weir, scratch, "7d", steady)
		if err != nil {
			return err
		}
		fmt.Printf("only answering: %s\nweir:           %s\n", answered, stored)
		bestPeer = max(bestPeer, answered.rate())
		bestWeir = max(bestWeir, stored.rate())
	}
	fmt.Printf("weir has %.2f of that server's rate; every acknowledged record came out once\n", float64(bestWeir)/float64(bestPeer))
	twice, err := loadExample(ctx, o.weir, scratch, "3s", accountingLoad{perSecond: 2 * bestWeir, lasts: 30 * time.Second})
	if err == nil {
		fmt.Println("at twice that: ", twice)
	}
	return err
}

func loadExample(ctx context.Context, weir, scratch, window string, load accountingLoad) (accounted, error) {
	address, addressErr := local.FreeAddress()
	dir, dirErr := os.MkdirTemp(scratch, "")
	if err := errors.Join(addressErr, dirErr); err != nil {
		return accounted{}, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS("examples/diameter-usage")); err != nil {
		return accounted{}, err
	}
	if err := replaceIn(filepath.Join(dir, "workflow.yaml"), `"${listen}"`, `"${listen}", window: `+window); err != nil {
		return accounted{}, err
	}
	server := exec.CommandContext(ctx, weir, "run", ".", "--var", "listen="+address)
	server.Dir = dir
	result, err := load.against(server, address)
	if err != nil {
		return result, err
	}
	return result, checkAccounted(filepath.Join(dir, "out"), result.taken)
}

func checkAccounted(dir string, taken []uint32) error {
	owed := make(map[uint32]bool, len(taken))
	for _, number := range taken {
		owed[number] = true
	}
	err := workload.EachOutput(dir, func(cells []string) error {
		number, err := strconv.ParseUint(cells[1], 10, 32)
		if err != nil || !owed[uint32(number)] || cells[len(cells)-1] != strconv.Itoa(2*octetsOut) {
			return fmt.Errorf("a row is wrong, repeated or not acknowledged: %s", cells)
		}
		delete(owed, uint32(number))
		return nil
	})
	if err == nil && len(owed) > 0 {
		return fmt.Errorf("%d acknowledged records did not come out", len(owed))
	}
	return err
}

func replaceIn(path, from, to string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(content, []byte(from), []byte(to), 1), 0o666)
}
