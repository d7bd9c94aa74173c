package cli

import (
	"context"

	"github.com/weir/weir/internal/agents/archive"
	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/ecs"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/kafka"
	"github.com/weir/weir/internal/agents/post"
	"github.com/weir/weir/internal/agents/produce"
	"github.com/weir/weir/internal/agents/query"
	"github.com/weir/weir/internal/agents/radius"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/sql"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/broker"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
)

func (a *app) newCatalog(ownAgents []agent.Factory) workflow.Catalog {
	builtIn := []agent.Factory{
		disk.Factory,
		ecs.Factory(func() store.ECS { return a.entries }),
		query.Factory,
		kafka.Factory,
		radius.Factory,

		decode.Factory,
		filter.Factory,
		dedupe.Factory,
		script.Factory,
		encode.Factory,

		write.Factory,
		archive.Factory,
		sql.Factory,
		produce.Factory,
		post.Factory,
	}
	return workflow.Catalog{Formats: formats, Query: database.CSV, Agents: append(builtIn, ownAgents...)}
}

// testConnection reaches a server and signs in, and changes nothing there.
func testConnection(ctx context.Context, c agent.Connection) error {
	switch connect.KindOf(c) {
	case connect.Postgres, connect.MySQL, connect.SQLite:
		return database.Test(ctx, c)
	case connect.Kafka:
		return broker.Test(ctx, c)
	}
	return connect.Test(ctx, c)
}
