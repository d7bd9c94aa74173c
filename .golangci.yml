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
    # Imports point one way:
    #   pkg/weir -> internal/cli -> services -> the rest of internal -> pkg/agent -> pkg/udr
    # Tests may reach further, to put real parts together.
    depguard:
      rules:
        records:
          files: ["${base-path}/pkg/udr/**", "!$test"]
          deny:
            - pkg: github.com/weir/weir/
              desc: pkg/udr imports nothing else of weir
        # A lax rule takes the longest match, so "deny all of weir" yields to what is allowed.
        agent-api:
          list-mode: lax
          files: ["${base-path}/pkg/agent/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/udr
          deny:
            - pkg: github.com/weir/weir/
              desc: pkg/agent imports only pkg/udr
        client:
          list-mode: lax
          files: ["${base-path}/pkg/client/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/udr
          deny:
            - pkg: github.com/weir/weir/
              desc: pkg/client imports only pkg/udr
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/weir/weir/services
              desc: only the command line may import what lies above internal
            - pkg: github.com/weir/weir/internal/cli
              desc: only the command line may import what lies above internal
            - pkg: github.com/weir/weir/pkg/weir
              desc: only the command line may import what lies above internal
        services:
          files: ["${base-path}/services/**", "!$test"]
          deny:
            - pkg: github.com/weir/weir/services
              desc: a service imports no other service, and nothing above itself
            - pkg: github.com/weir/weir/internal/cli
              desc: a service imports no other service, and nothing above itself
            - pkg: github.com/weir/weir/pkg/weir
              desc: a service imports no other service, and nothing above itself
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/weir/weir/internal/agents
              desc: the engine knows no agent or format
            - pkg: github.com/weir/weir/internal/format
              desc: the engine knows no agent or format
            - pkg: github.com/weir/weir/internal/script
              desc: the engine knows no agent or format
            - pkg: github.com/weir/weir/internal/table
              desc: the engine knows no agent or format
        catalog:
          files: ["!${base-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/weir/weir/internal/agents/
              desc: only the command line knows the built-in agents by name
        drivers:
          files: ["!${base-path}/internal/cli/**", "!${base-path}/internal/{bus,ledger,store}/*/*", "!$test"]
          deny:
            - pkg: github.com/weir/weir/internal/bus/
              desc: only the command line chooses drivers; use the interface
            - pkg: github.com/weir/weir/internal/ledger/
              desc: only the command line chooses drivers; use the interface
            - pkg: github.com/weir/weir/internal/store/
              desc: only the command line chooses drivers; use the interface
        # Built-in agents see what an outsider's agent sees, and leaf libraries. The ECS collector may see more.
        agents:
          list-mode: lax
          files: ["${base-path}/internal/agents/**", "!${base-path}/internal/agents/ecs/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/codec
            - github.com/weir/weir/internal/compression
            - github.com/weir/weir/internal/connect
            - github.com/weir/weir/internal/durable
            - github.com/weir/weir/internal/format
            - github.com/weir/weir/internal/localtime
            - github.com/weir/weir/internal/outfile
            - github.com/weir/weir/internal/pickup
            - github.com/weir/weir/internal/resend
            - github.com/weir/weir/internal/script
            - github.com/weir/weir/internal/settings
            - github.com/weir/weir/internal/suggest
            - github.com/weir/weir/internal/writers
          deny:
            - pkg: github.com/weir/weir/
              desc: a built-in agent imports only the public API and leaf libraries
        # A leaf library stays one, or an agent could reach the engine through it.
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/{arena,asn1,codec,compression,connect,durable,eventtype,format,localtime,outfile,phone,script,settings,suggest}/**", "!**/formattest/**", "!$test"]
          allow:
            - github.com/weir/weir/pkg/agent
            - github.com/weir/weir/pkg/udr
            - github.com/weir/weir/internal/arena
            - github.com/weir/weir/internal/asn1
            - github.com/weir/weir/internal/compression
            - github.com/weir/weir/internal/connect
            - github.com/weir/weir/internal/durable
            - github.com/weir/weir/internal/eventtype
            - github.com/weir/weir/internal/format
            - github.com/weir/weir/internal/localtime
            - github.com/weir/weir/internal/phone
            - github.com/weir/weir/internal/settings
            - github.com/weir/weir/internal/suggest
          deny:
            - pkg: github.com/weir/weir/
              desc: a leaf library imports only the public API and other leaves
