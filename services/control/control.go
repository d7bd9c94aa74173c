// Package control is the service that holds the deployed workflows and what should be running,
// and carries out what operators ask for. This package puts its parts together and runs their
// duties. It moves no record and must not know HTTP, and any number of it can run.
package control

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/erase"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/rerate/planning"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control/auth"
	"github.com/weir/weir/services/control/console"
	"github.com/weir/weir/services/control/runs"
	"github.com/weir/weir/services/control/schedule"
)

// Config is what a control service works on.
type Config struct {
	Store  store.Store
	Ledger ledger.Ledger
	State  keyed.Reader
	Status status.Store
	Cache  *run.Cache
	// Rewritable is the ledger as an erasure needs it, and Layouts are those of its keyed state.
	Rewritable erase.Ledger
	Layouts    erase.Layouts
	// Home is nil if the state is thrown away, and so owns nothing.
	Home *owner.Home
	// Data is the data folder, or empty in a cluster.
	Data string
	// Unattended means that no process works in the data folder, whatever its runs say.
	Unattended bool
}

// Service is the parts that carry out the operations of [client.Client].
type Service struct {
	Users      *auth.Users
	Versions   *runs.Versions
	Starter    *runs.Starter
	Supervisor *runs.Supervisor
	Mover      *runs.Mover
	Sources    *runs.Sources
	Workflows  *runs.Workflows
	Aggregates *runs.Aggregates
	Scheduler  *schedule.Scheduler
	Upkeep     *schedule.Upkeep
	Overview   *console.Overview
	Editor     *console.Editor
	Folders    *console.Folders
	ECS        *ecs.Editor
	Reports    *audit.Reports
	Usage      *usage.Keeper
	Eraser     *erase.Eraser
	Unsettled  *audit.Unsettled
	Rerates    *planning.Planner
	System     *System
	gauges     *gauges
}

// New gives each part what it needs of c.
func New(c Config) *Service {
	owners := &owner.Registry{Store: c.Store, Ledger: c.Ledger, Cache: c.Cache, Home: c.Home}
	kept := &usage.Keeper{Store: c.Store, System: c.Cache.System, Data: c.Data}
	s := &Service{
		Usage:      kept,
		Eraser:     &erase.Eraser{Store: c.Store, Ledger: c.Rewritable, Usage: kept, Layouts: c.Layouts, InCluster: c.Data == ""},
		Users:      &auth.Users{Store: c.Store},
		Versions:   &runs.Versions{Store: c.Store, Cache: c.Cache},
		Supervisor: &runs.Supervisor{Store: c.Store, Ledger: c.Ledger, State: c.State, Status: c.Status, Cache: c.Cache, Owners: owners},
		Sources:    &runs.Sources{Store: c.Store, Ledger: c.Ledger, Status: c.Status},
		Workflows:  &runs.Workflows{Store: c.Store, State: c.State},
		Aggregates: &runs.Aggregates{Store: c.Store, State: c.State, Cache: c.Cache},
		Upkeep:     &schedule.Upkeep{Store: c.Store, Ledger: c.Ledger, System: c.Cache.System, Usage: kept},
		Overview:   &console.Overview{Store: c.Store, Ledger: c.Ledger, Status: c.Status},
		ECS:        &ecs.Editor{Reader: ecs.Reader{Store: c.Store}, Ledger: c.Ledger, Name: c.Cache.Name},
		Reports:    &audit.Reports{Store: c.Store, State: c.State},
		Unsettled:  &audit.Unsettled{Store: c.Store, Ledger: c.Ledger, Deferred: c.Cache.Deferred, Unattended: c.Unattended},
		Rerates:    &planning.Planner{Store: c.Store, Ledger: c.Ledger},
		System:     &System{File: c.Cache.System, Status: c.Status},
	}
	s.Starter = &runs.Starter{
		Store: c.Store, Ledger: c.Ledger, Status: c.Status, Cache: c.Cache, Supervisor: s.Supervisor, ECS: s.ECS, Rerates: s.Rerates,
		Guard: &runs.StateGuard{Store: c.Store, Ledger: c.Ledger, State: c.State, Cache: c.Cache, Owners: owners},
	}
	s.Scheduler = &schedule.Scheduler{Store: c.Store, Cache: c.Cache, Starter: s.Starter, ECS: s.ECS}
	s.Mover = &runs.Mover{Store: c.Store, Ledger: c.Ledger, State: c.State, RenameSchedules: s.Scheduler.Rename}
	s.Editor = &console.Editor{Store: c.Store, Cache: c.Cache, Versions: s.Versions}
	s.Folders = &console.Folders{Overview: s.Overview, Ledger: c.Ledger, Cache: c.Cache}
	s.gauges = &gauges{Store: c.Store, Ledger: c.Ledger, Status: c.Status, Reports: s.Reports}
	return s
}

// BesideCommand fits the service to weir run, which has its own run and can start only replays.
func (s *Service) BesideCommand() {
	s.Starter.OnlyReplays = true
	s.Mover.InCommand = true
}

// Serve does all of control's own work until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	defer telemetry.Gauges(s.gauges.readings()...)()
	var duties sync.WaitGroup
	defer duties.Wait()
	duties.Go(func() { s.Supervise(ctx) })
	duties.Go(func() { every(ctx, time.Second/2, "fire the schedules", s.Scheduler.FireDue) })
	duties.Go(func() { s.Tend(ctx) })
	duties.Go(func() {
		_ = s.Reports.Refresh(ctx) // the next tick tells of an error that lasts
		every(ctx, 15*time.Second, "add up the audits", s.Reports.Refresh)
	})
}

// Supervise sees the served runs through their states until ctx ends.
func (s *Service) Supervise(ctx context.Context) {
	every(ctx, run.PollInterval, "supervise the runs", s.Supervisor.Supervise)
}

// Tend raises alerts and prunes until ctx ends.
func (s *Service) Tend(ctx context.Context) {
	every(ctx, 10*time.Second, "look for trouble", s.Upkeep.Tend)
}

func every(ctx context.Context, interval time.Duration, name string, duty func(context.Context) error) {
	for retry.Sleep(ctx, interval) == nil {
		// The health check tells of a transient error.
		if err := duty(ctx); err != nil && ctx.Err() == nil && !retry.IsTransient(err) {
			slog.ErrorContext(ctx, "cannot "+name, "error", err)
		}
	}
}

// System describes the installation, and tests its connections.
type System struct {
	File   *system.System
	Status status.Store
}

func describeInstance(i status.Instance) client.Instance {
	return client.Instance{Service: i.Service, Name: i.Name, Started: i.Started}
}

// Describe returns the system file, without its secrets, and the live services.
func (s *System) Describe(ctx context.Context) (client.System, error) {
	own := s.File
	shown := client.System{Name: own.Name, Properties: map[string]string{}, Connections: map[string]string{}, Contexts: []string{}, Instances: []client.Instance{}}
	for _, property := range own.Properties {
		shown.Properties[property.Key] = property.Value
	}
	for _, profile := range own.Connections {
		address := connect.AddressOf(agent.Connection{URL: profile.Value.URL})
		shown.Connections[profile.Key] = address.Scheme + "://" + address.Host
	}
	for _, context := range own.Contexts {
		shown.Contexts = append(shown.Contexts, context.Key)
	}
	live, err := status.Live(ctx, s.Status)
	if err != nil {
		return shown, fmt.Errorf("list the live services: %w", err)
	}
	for _, instance := range live {
		shown.Instances = append(shown.Instances, describeInstance(instance))
	}
	return shown, nil
}

// TestConnection has each live instance of a service test a connection.
func (s *System) TestConnection(ctx context.Context, name string, how client.ConnectionTest) ([]client.TestResult, error) {
	view, err := s.File.In(how.Context)
	if err != nil {
		return nil, refusal.NotFound("%v", err)
	}
	connection, err := view.Connection(name)
	if err != nil {
		return nil, refusal.NotFound("%v", err)
	}
	notifies := slices.ContainsFunc(s.File.Notify, func(r config.Entry[system.Rule]) bool { return r.Value.Via == connection.Name })
	usual := "processor"
	if notifies {
		usual = "events"
	}
	how.Service = cmp.Or(how.Service, usual)
	live, err := status.Live(ctx, s.Status)
	if err != nil {
		return nil, fmt.Errorf("list the live services: %w", err)
	}
	live = status.Able(live, how.Service, nil)
	if len(live) == 0 {
		return nil, refusal.Conflict("no service is running as %s; choose another with --service", how.Service)
	}
	faults, err := status.Probe(ctx, s.Status, live, connection.Name)
	results := make([]client.TestResult, len(faults))
	for i, fault := range faults {
		results[i] = client.TestResult{Instance: describeInstance(live[i]), Fault: fault}
	}
	return results, err
}
