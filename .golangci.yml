version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - usetesting
    - wastedassign
  settings:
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
