package cli

import (
	"context"

	"github.com/weir/weir/internal/agents/aggregate"
	"github.com/weir/weir/internal/agents/archive"
	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/ecs"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/fetch"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/http"
	"github.com/weir/weir/internal/agents/kafka"
	"github.com/weir/weir/internal/agents/post"
	"github.com/weir/weir/internal/agents/produce"
	"github.com/weir/weir/internal/agents/query"
	"github.com/weir/weir/internal/agents/radius"
	"github.com/weir/weir/internal/agents/relay"
	"github.com/weir/weir/internal/agents/reply"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/sql"
	"github.com/weir/weir/internal/agents/upload"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/broker"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
)

func (a *app) newCatalog() workflow.Catalog {
	builtIn := []agent.Factory{
		disk.Factory, fetch.Factory, query.Factory, ecs.Factory(func() store.ECS { return a.entries }),
		http.Factory, radius.Factory, kafka.Factory, relay.Receive,
		decode.Factory, filter.Factory, dedupe.Factory, script.Factory, aggregate.Factory, reply.Factory, encode.Factory,
		write.Factory, upload.Factory, archive.Factory, sql.Factory, produce.Factory, post.Factory, relay.Send,
	}
	return workflow.Catalog{Formats: formats, Query: database.CSV, Agents: builtIn}
}

// testConnection reaches a server and signs in, and changes nothing there.
func testConnection(ctx context.Context, c agent.Connection) error {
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
