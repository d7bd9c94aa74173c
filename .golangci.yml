version: "2"

run:
  # Other runs on the same machine are waited for, not taken for an error.
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Messages for users end in "did you mean ...?", or start with a Go name.
      checks: [all, -ST1005]
    # Imports point down the layers of docs/architecture.md. Tests may reach further, to put real parts
    # together. A rule takes the longest match, so "all of weir" yields to what is allowed.
    depguard:
      rules:
        udr:
          list-mode: lax
          files: ["${base-path}/pkg/udr/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/, desc: "pkg/udr imports nothing else of weir" }
        public-api:
          list-mode: lax
          files: ["${base-path}/pkg/{agent,client}/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/udr
          deny:
            - { pkg: github.com/weir/weir/, desc: "pkg/agent and pkg/client import only pkg/udr" }
        # The system file checks the URLs of its connections.
        foundations:
          list-mode: lax
          files: ["${base-path}/internal/{batch,record,config,infra}/**", "!${base-path}/internal/config/system/*", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
          deny:
            - { pkg: github.com/weir/weir/, desc: "batch, record, config and infra import only each other" }
        system-file:
          list-mode: lax
          files: ["${base-path}/internal/config/system/*", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
            - github.com/weir/weir/internal/connect$
          deny:
            - { pkg: github.com/weir/weir/, desc: "the system file knows only what a connection is" }
        libraries:
          list-mode: lax
          files: ["${base-path}/internal/{format,script,table,connect,sequence}/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
            - github.com/weir/weir/internal/format
            - github.com/weir/weir/internal/script
            - github.com/weir/weir/internal/table
            - github.com/weir/weir/internal/connect
            - github.com/weir/weir/internal/sequence
          deny:
            - { pkg: github.com/weir/weir/, desc: "a library imports only libraries and foundations" }
        # Built-in agents see what an outsider's agent sees, and libraries. The ECS collector reads the store too.
        agents:
          list-mode: lax
          files: ["${base-path}/internal/agents/**", "!${base-path}/internal/agents/ecs/*", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
            - github.com/weir/weir/internal/agents/internal
            - github.com/weir/weir/internal/format
            - github.com/weir/weir/internal/script
            - github.com/weir/weir/internal/table
            - github.com/weir/weir/internal/connect
            - github.com/weir/weir/internal/sequence
          deny:
            - { pkg: github.com/weir/weir/, desc: "a built-in agent imports only the public API, libraries and foundations" }
        ecs-collector:
          list-mode: lax
          files: ["${base-path}/internal/agents/ecs/*", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
            - github.com/weir/weir/internal/format
            - github.com/weir/weir/internal/store$
          deny:
            - { pkg: github.com/weir/weir/, desc: "the ECS collector sees the store, and no more" }
        plan-and-engine:
          list-mode: lax
          files: ["${base-path}/internal/{workflow/plan,engine}/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
            - github.com/weir/weir/internal/workflow/plan
            - github.com/weir/weir/internal/state/keyed$
          deny:
            - { pkg: github.com/weir/weir/, desc: "the plan and the engine know no ledger, store, agent or format" }
        seams:
          list-mode: lax
          files: ["${base-path}/internal/{ledger,store,bus,state/*}/*.go", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/batch
            - github.com/weir/weir/internal/record
            - github.com/weir/weir/internal/config
            - github.com/weir/weir/internal/infra
          deny:
            - { pkg: github.com/weir/weir/, desc: "no seam imports another" }
        core:
          list-mode: lax
          files: ["${base-path}/internal/{workflow,ledger,state,store,bus}/**", "!${base-path}/**/*test/*", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/internal/ecs, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/erase, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/audit, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/gaps, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/usage, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/rerate, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/deck, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/dryrun, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/run, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/app, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/internal/cli, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/services, desc: "the core knows no use case and no service" }
            - { pkg: github.com/weir/weir/pkg/weir, desc: "the core knows no use case and no service" }
        use-cases:
          list-mode: lax
          files: ["${base-path}/internal/{ecs,audit,gaps,rerate,deck,dryrun,run,usage,erase}/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/internal/app, desc: "a use case knows no service" }
            - { pkg: github.com/weir/weir/internal/cli, desc: "a use case knows no service" }
            - { pkg: github.com/weir/weir/services, desc: "a use case knows no service" }
            - { pkg: github.com/weir/weir/pkg/weir, desc: "a use case knows no service" }
        services:
          list-mode: lax
          files: ["${base-path}/services/**", "!${base-path}/services/control/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/internal/app, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/internal/cli, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/services, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/pkg/weir, desc: "a service imports no other, and nothing above itself" }
        control:
          list-mode: lax
          files: ["${base-path}/services/control/**", "!$test"]
          allow:
            - github.com/weir/weir/services/control
          deny:
            - { pkg: github.com/weir/weir/internal/app, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/internal/cli, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/services, desc: "a service imports no other, and nothing above itself" }
            - { pkg: github.com/weir/weir/pkg/weir, desc: "a service imports no other, and nothing above itself" }
        app:
          list-mode: lax
          files: ["${base-path}/internal/app/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/internal/cli, desc: "the composition root knows no command" }
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/services, desc: "commands reach the services through app" }
        agents-by-name:
          list-mode: lax
          files: ["${base-path}/{internal,services,pkg}/**", "!${base-path}/internal/{app,agents}/**", "!$test"]
          deny:
            - { pkg: github.com/weir/weir/internal/agents/, desc: "only app names agents" }
        drivers-by-name:
          list-mode: lax
          files: ["${base-path}/{internal,services,pkg}/**", "!${base-path}/internal/app/**", "!${base-path}/internal/{bus,ledger,store}/*/*", "!$test"]
          allow:
            - github.com/weir/weir/internal/ledger/ship
          deny:
            - { pkg: github.com/weir/weir/internal/bus/, desc: "only app chooses drivers; use the interface" }
            - { pkg: github.com/weir/weir/internal/ledger/, desc: "only app chooses drivers; use the interface" }
            - { pkg: github.com/weir/weir/internal/store/, desc: "only app chooses drivers; use the interface" }
            - { pkg: github.com/weir/weir/internal/state/dedupe/, desc: "only app chooses drivers; use the interface" }
        http:
          files: ["${base-path}/{services,internal/{ecs,audit,gaps,rerate,deck,dryrun,run,usage,erase}}/**", "!${base-path}/services/control/api/*", "!$test"]
          deny:
            - { pkg: net/http, desc: "only services/control/api knows HTTP" }
