// Package app is the composition root. It alone names the built-in agents, formats and drivers.
// It reads the WEIR_* settings, opens a data folder or a cluster, and starts and drains the
// services. It must not know commands, flags or how a result is printed.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/broker"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
	"github.com/weir/weir/services/control/auth"
)

// App is one weir program: what it can run, and the system that it is part of.
type App struct {
	Catalog workflow.Catalog
	// System is set by Configure.
	System *system.System

	display Display
	// name is the execution name.
	name string
	// entries is set once the drivers are open.
	entries store.ECS
}

// Display shows a user how the work of a command is going.
type Display interface {
	// Expect adds bytes that are to be read, and Advance bytes that have been.
	Expect(bytes int64)
	Advance(bytes int64)
	Show(event batch.Event)
	// ConsoleAt tells where the console of a run that watches is served.
	ConsoleAt(url string)
	// Clear is called when the work has ended.
	Clear()
}

// New returns the program that has what is built in, and these extensions.
func New(extensions []agent.Extension, display Display) (*App, error) {
	a := &App{display: display}
	a.Catalog = workflow.Catalog{Formats: formats, Query: database.CSV, Agents: a.agents()}
	telemetry.Silence()
	return a, extend(&a.Catalog, extensions)
}

// Configure reads the execution name, and the system file: the one that is named, or else $WEIR_SYSTEM.
func (a *App) Configure(systemFile string) error {
	common, err := readSettings[commonSettings]()
	if err != nil {
		return err
	}
	if common.Name != "" && !workflow.IsHostName(common.Name) {
		return SettingError{fmt.Errorf("WEIR_NAME may hold letters, digits, dots, - and _, but is %q", common.Name)}
	}
	host, _ := os.Hostname() // WEIR_NAME makes up for it
	a.name = cmp.Or(common.Name, host)
	a.System, err = system.Load(cmp.Or(systemFile, common.System))
	return err
}

// AsLocalUser returns a context for this process's own account, which may do anything to a data folder.
func AsLocalUser(ctx context.Context) context.Context {
	name := fmt.Sprint("uid ", os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return auth.WithCaller(ctx, auth.Caller{Name: name, Role: client.Admin})
}

// testConnection reaches the server of a connection and signs in, and changes nothing there.
func (a *App) testConnection(ctx context.Context, name string) error {
	began := time.Now()
	err := a.reach(ctx, name)
	if errors.Is(err, context.DeadlineExceeded) || os.IsTimeout(err) {
		return fmt.Errorf("the server of %s has not answered in %s; check its address and port, and any firewall between", name, time.Since(began).Round(time.Second))
	}
	return err
}

func (a *App) reach(ctx context.Context, name string) error {
	c, err := a.System.Connection(name)
	if err != nil {
		return err
	}
	switch connect.KindOf(c) {
	case connect.Postgres, connect.MySQL, connect.SQLite:
		return database.Test(ctx, c)
	case connect.SFTP, connect.FTP, connect.S3:
		return remote.Test(ctx, c)
	case connect.Kafka:
		return broker.Test(ctx, c)
	}
	return connect.Test(ctx, c)
}

// extend adds what a build has brought to a catalog.
func extend(catalog *workflow.Catalog, extensions []agent.Extension) (err error) {
	for _, extension := range extensions {
		switch own := extension.(type) {
		case agent.Factory:
			err = errors.Join(err, addNamed(&catalog.Agents, own, "agents", agent.Factory.Kind))
		case agent.Format:
			err = errors.Join(err, addNamed(&catalog.Formats.Formats, format.Adopt(own), "formats", func(f format.Format) string { return f.Name }))
			if own.Type != nil {
				catalog.Types = append(catalog.Types, own.Type)
			}
		case agent.RecordType:
			catalog.Types = append(catalog.Types, own.Type)
			if own.Type == nil || own.Type.Kind() != udr.KindRecord {
				return fmt.Errorf("only a struct can be a record type, not %v", own.Type)
			}
		case agent.Function:
			if !token.IsIdentifier(own.Name) || own.Result == nil || own.Call == nil || slices.Contains(own.Params, nil) {
				return fmt.Errorf("the function %q needs a name that a script can use, its types, and a Call", own.Name)
			}
			err = errors.Join(err, addNamed(&catalog.Functions, own, "functions", func(f agent.Function) string { return f.Name }))
			catalog.Types = append(append(catalog.Types, own.Params...), own.Result)
		default:
			return fmt.Errorf("pass the value itself to weir.Main, not a %T", own)
		}
	}
	_, clash := catalog.NewRegistry()
	return errors.Join(err, clash)
}

func addNamed[T any](all *[]T, added T, plural string, nameOf func(T) string) error {
	if slices.ContainsFunc(*all, func(other T) bool { return nameOf(other) == nameOf(added) }) {
		return fmt.Errorf("two %s are named %q", plural, nameOf(added))
	}
	*all = append(slices.Clip(*all), added)
	return nil
}
