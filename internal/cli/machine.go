package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/bus/memory"
	"github.com/weir/weir/internal/durable"
	"github.com/weir/weir/internal/ledger"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/services/collector"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/ecs"
	"github.com/weir/weir/services/events"
	"github.com/weir/weir/services/processor"
)

// The files of a data folder.
const (
	lockFile   = "lock"
	ledgerFile = "ledger.db"
	storeFile  = "store.db"
)

// machine is all the services in one process, over the drivers of a data folder.
type machine struct {
	store     *storesqlite.Store
	control   *control.Service
	collector *collector.Service
	processor *processor.Service
	ecs       *ecs.Service

	// closers undo the opening, last first.
	closers []func() error
}

// openMachine takes the data folder's lock and starts the services.
func openMachine(ctx context.Context, dir string, screen *screen) (_ *machine, err error) {
	m := new(machine)
	defer func() {
		if err != nil {
			err = errors.Join(err, m.Close())
		}
	}()
	if err := durable.MakeDir(dir); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another weir is working in the data folder %s; wait for it to end, or stop it with Ctrl-C", dir)
	}
	m.closers = append(m.closers, lock.Close)

	// Opening is brief, and half of it is no use to the next run.
	ctx = context.WithoutCancel(ctx)
	book, err := ledgersqlite.Open(ctx, filepath.Join(dir, ledgerFile), time.Now)
	if err != nil {
		return nil, err
	}
	m.closers = append(m.closers, book.Close)
	if m.store, err = storesqlite.Open(ctx, filepath.Join(dir, storeFile)); err != nil {
		return nil, err
	}
	m.closers = append(m.closers, m.store.Close)
	m.control = &control.Service{Store: m.store, Ledger: book}
	if err := m.control.CheckLedger(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	m.serve(ctx, book, screen)
	return m, nil
}

func (m *machine) serve(ctx context.Context, book ledger.Ledger, screen *screen) {
	// One batch more than there are cores keeps them busy while another waits for the disk.
	workers := runtime.GOMAXPROCS(0) + 1
	bus := memory.New()
	m.collector = &collector.Service{Ledger: book, Bus: bus, InFlight: workers, Found: screen.expect}
	m.processor = &processor.Service{Ledger: book, Bus: bus, Runs: m.control.Find, Read: screen.advance}
	m.ecs = &ecs.Service{Store: m.store, Ledger: book, Bus: bus, Found: screen.expect}
	eventService := &events.Service{Store: m.store, Bus: bus, Follow: screen.show}

	ctx, stop := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { m.ecs.Serve(ctx) })
	serving.Go(func() { eventService.Serve(ctx) })
	for range workers {
		serving.Go(func() { m.processor.Serve(ctx) })
	}
	m.closers = append(m.closers, func() error { stop(); serving.Wait(); return nil })
}

// Close stops the services and frees the data folder.
func (m *machine) Close() (err error) {
	for _, undo := range slices.Backward(m.closers) {
		err = errors.Join(err, undo())
	}
	return err
}

// execute makes one run of a workflow: it finishes what a crash left, does work, and
// follows up what was deferred.
func (m *machine) execute(ctx context.Context, w *workflow.Workflow, options control.Options, summary *control.Summary, work func(*run.Run) error) error {
	lasting := context.WithoutCancel(ctx)
	r, err := m.control.Start(lasting, w, options)
	if _, changed := errors.AsType[*ledger.StateChangeError](err); changed {
		return fmt.Errorf("%w, so records could be delivered twice; undo the change, or accept it with weir run --allow-state-change", err)
	} else if err != nil {
		return err
	}
	err = m.processor.Recover(lasting, r)
	if err == nil {
		err = m.ecs.Recover(lasting, r)
	}
	if err == nil {
		err = work(r)
	}
	if err == nil {
		err = m.ecs.FollowUp(ctx, r)
	}
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = context.Canceled
	}
	return errors.Join(err, m.control.End(lasting, r, err, summary))
}

// requireData refuses a data folder in which nothing has run.
func requireData(dir string) error {
	_, err := os.Stat(filepath.Join(dir, storeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("nothing has run with the data folder %s; name the one that weir run used with --data", dir)
	}
	return err
}

// readStore lends read the store of a data folder, and takes no lock.
func readStore(ctx context.Context, dir string, read func(store.Store) error) error {
	if err := requireData(dir); err != nil {
		return err
	}
	opened, err := storesqlite.Open(ctx, filepath.Join(dir, storeFile))
	if err != nil {
		return err
	}
	return errors.Join(read(opened), opened.Close())
}
