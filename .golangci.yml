version: "2"

run:
  relative-path-mode: gomod
  build-tags:
    - faults
    - kit
    - load
    - root
    - stores

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The helpers of a test share a shape, whether or not each use needs all of it.
      - { path: _test\.go, linters: [unparam] }
      # A store's methods are described once, in package postgres.
      - { text: 'comment on exported type \w*Store ', linters: [revive] }
      # A test's cases read best one to a line, and a struct's tag cannot be wrapped.
      - { path: _test\.go|^tests/, linters: [lll] }
      - { source: '`(json|query|path):"', linters: [lll] }
  settings:
    lll:
      tab-width: 4
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disableStutteringCheck]
    depguard:
      # The order is that of the layout in docs/architecture.md.
      rules:
        storage:
          list-mode: lax
          files:
            - "${base-path}/storage/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/versioning, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog, desc: imports run downward only }
        versioning:
          list-mode: lax
          files:
            - "${base-path}/versioning/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog, desc: imports run downward only }
        leaves:
          list-mode: lax
          files:
            - "${base-path}/catalog/api/client/**"
            - "${base-path}/catalog/words/**"
            - "${base-path}/catalog/requestid/**"
            - "${base-path}/catalog/yamlfile/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/, desc: it imports nothing of Tarn }
        entries:
          list-mode: lax
          files:
            - "${base-path}/catalog/*.go"
            - "${base-path}/catalog/internal/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/, desc: imports run downward only }
        tools:
          list-mode: lax
          files:
            - "${base-path}/catalog/jobs/**"
            - "${base-path}/catalog/access/**"
            - "${base-path}/catalog/fileaccess/**"
            - "${base-path}/catalog/rows/**"
            - "${base-path}/catalog/history/**"
            - "${base-path}/catalog/trino/**"
            - "!$test"
          allow:
            - github.com/tarn-catalog/tarn/catalog/internal
            - github.com/tarn-catalog/tarn/catalog/api/client
            - github.com/tarn-catalog/tarn/catalog/jobs
            - github.com/tarn-catalog/tarn/catalog/rows
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/, desc: imports run downward only }
        seam:
          list-mode: lax
          files:
            - "${base-path}/catalog/format/*.go"
            - "!$test"
          allow:
            - github.com/tarn-catalog/tarn/catalog/internal
            - github.com/tarn-catalog/tarn/catalog/api/client
            - github.com/tarn-catalog/tarn/catalog/fileaccess
            - github.com/tarn-catalog/tarn/catalog/rows
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/, desc: imports run downward only }
        formats:
          list-mode: lax
          files:
            - "${base-path}/catalog/format/*/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/access, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/check, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/events, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/export, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/gc, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/importing, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/merge, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/operations, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/review, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/search, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/upkeep, desc: imports run downward only }
        iceberg:
          list-mode: lax
          files:
            - "${base-path}/catalog/format/iceberg/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/format/hive, desc: Delta builds on Hive and Hive on Iceberg }
            - { pkg: github.com/tarn-catalog/tarn/catalog/format/delta, desc: Delta builds on Hive and Hive on Iceberg }
        hive:
          list-mode: lax
          files:
            - "${base-path}/catalog/format/hive/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/format/delta, desc: Delta builds on Hive and Hive on Iceberg }
        no-format:
          list-mode: lax
          files:
            - "${base-path}/catalog/**"
            - "!${base-path}/catalog/format/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/format/, desc: ask the format.Format of the entry }
        pending:
          list-mode: lax
          files:
            - "${base-path}/catalog/pending/**"
            - "!$test"
          allow:
            - github.com/tarn-catalog/tarn/catalog/format$
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/, desc: imports run downward only }
        features:
          list-mode: lax
          files:
            - "${base-path}/catalog/merge/**"
            - "${base-path}/catalog/search/**"
            - "${base-path}/catalog/importing/**"
            - "${base-path}/catalog/events/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/check, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/export, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/review, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/gc, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/operations, desc: imports run downward only }
        checks:
          list-mode: lax
          files:
            - "${base-path}/catalog/check/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/merge, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/export, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/review, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/gc, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/operations, desc: imports run downward only }
        publishing:
          list-mode: lax
          files:
            - "${base-path}/catalog/export/**"
            - "${base-path}/catalog/review/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/gc, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog/operations, desc: imports run downward only }
        collection:
          list-mode: lax
          files:
            - "${base-path}/catalog/gc/**"
            - "${base-path}/catalog/upkeep/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/operations, desc: imports run downward only }
        below-the-doors:
          list-mode: lax
          files:
            - "${base-path}/storage/**"
            - "${base-path}/versioning/**"
            - "${base-path}/catalog/**"
            - "!${base-path}/catalog/api/**"
            - "!$test"
          allow:
            - github.com/tarn-catalog/tarn/catalog/api/client
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/api, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: imports run downward only }
        doors:
          list-mode: lax
          files:
            - "${base-path}/icebergrest/**"
            - "${base-path}/hms/**"
            - "${base-path}/catalog/api/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: doors are independent and hold no state }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: doors are independent and hold no state }
            - { pkg: github.com/tarn-catalog/tarn/storage/postgres, desc: doors are independent and hold no state }
        engine-doors:
          list-mode: lax
          files:
            - "${base-path}/icebergrest/**"
            - "${base-path}/hms/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/api, desc: doors are independent }
        cmd:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/tests/**"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/cmd, desc: imports run downward only }
        tests:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/tests/**"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/tests, desc: the product does not import its tests }
        sql:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/storage/postgres/**"
            - "!${base-path}/tests/**"
          deny:
            - { pkg: github.com/jackc/pgx, desc: all SQL is in storage/postgres }
