version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # advise uses bench and report.
        advise:
          list-mode: lax
          files:
            - "${config-path}/tool/internal/advise/**"
          deny:
            - pkg: github.com/litepace/litepace/tool/internal/replica
        # bench writes results, and asks their statistics when to stop.
        bench:
          list-mode: lax
          files:
            - "${config-path}/tool/internal/bench/**"
          allow:
            - github.com/litepace/litepace/tool/internal/report/results
            - github.com/litepace/litepace/tool/internal/report/stats
          deny:
            - pkg: github.com/litepace/litepace/tool/internal/advise
            - pkg: github.com/litepace/litepace/tool/internal/replica
            - pkg: github.com/litepace/litepace/tool/internal/report
        # A report is a function of the results, which describe their targets.
        report:
          list-mode: lax
          files:
            - "${config-path}/tool/internal/report/**"
            - "!$test"
          allow:
            - github.com/litepace/litepace/tool/internal/bench/target$
          deny:
            - pkg: github.com/litepace/litepace/tool/internal/advise
            - pkg: github.com/litepace/litepace/tool/internal/bench
            - pkg: github.com/litepace/litepace/tool/internal/replica
            - pkg: github.com/litepace/litepace/tool/internal/sqlite
        replica:
          list-mode: lax
          files:
            - "${config-path}/tool/internal/replica/**"
          deny:
            - pkg: github.com/litepace/litepace/tool/internal/advise
            - pkg: github.com/litepace/litepace/tool/internal/bench
            - pkg: github.com/litepace/litepace/tool/internal/report
        # What the products share knows none of them.
        shared:
          list-mode: lax
          files:
            - "${config-path}/tool/internal/cli/**"
            - "${config-path}/tool/internal/sqlite/**"
          deny:
            - pkg: github.com/litepace/litepace/tool/internal/advise
            - pkg: github.com/litepace/litepace/tool/internal/bench
            - pkg: github.com/litepace/litepace/tool/internal/replica
            - pkg: github.com/litepace/litepace/tool/internal/report
        # These tests know the tool only through its executables.
        tests:
          list-mode: lax
          files:
            - "${config-path}/test/**"
          deny:
            - pkg: github.com/litepace/litepace/tool
        # These use only the public API, as a user's package would.
        public-api:
          list-mode: lax
          files:
            - "${config-path}/counter/**"
            - "${config-path}/events/**"
            - "${config-path}/tenants/**"
            - "!$test"
          deny:
            - pkg: github.com/litepace/litepace/internal
        # So does the recorder, but for the SQL tokenizer.
        recorder:
          list-mode: lax
          files:
            - "${config-path}/recorder/**"
            - "!$test"
          allow:
            - github.com/litepace/litepace/internal/sqltext$
          deny:
            - pkg: github.com/litepace/litepace/internal
        # Policy on a connection knows the engine interface, and no driver.
        conn:
          list-mode: lax
          files:
            - "${config-path}/internal/conn/*.go"
            - "!$test"
          deny:
            - pkg: crawshaw.io/sqlite
            - pkg: github.com/glebarez
            - pkg: github.com/mattn/go-sqlite3
            - pkg: github.com/ncruces
            - pkg: modernc.org
            - pkg: zombiezen.com
            - pkg: github.com/litepace/litepace/internal/engine/
            - pkg: github.com/litepace/litepace/native
    errcheck:
      exclude-functions:
        # Deferred after a commit, where it has nothing left to do.
        - (*database/sql.Tx).Rollback
    misspell:
      # How SQLite recognizes DOUBLE, and a test's own typo.
      ignore-rules: [doub, cleints]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/litepace/litepace
