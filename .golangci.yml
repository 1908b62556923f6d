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
  settings:
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disableStutteringCheck]
    depguard:
      # storage < versioning < catalog < the doors (icebergrest, hms, catalog/api) < cmd < tests
      rules:
        storage:
          list-mode: lax
          files:
            - "${base-path}/storage/**"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/versioning, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/catalog, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: imports run downward only }
        versioning:
          list-mode: lax
          files:
            - "${base-path}/versioning/**"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: imports run downward only }
        catalog:
          list-mode: lax
          files:
            - "${base-path}/catalog/**"
            - "!${base-path}/catalog/api/**"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/api, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: imports run downward only }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: imports run downward only }
        icebergrest:
          list-mode: lax
          files:
            - "${base-path}/icebergrest/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/api, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/storage/postgres, desc: doors go through catalog }
        hms:
          list-mode: lax
          files:
            - "${base-path}/hms/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/catalog/api, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/storage/postgres, desc: doors go through catalog }
        api:
          list-mode: lax
          files:
            - "${base-path}/catalog/api/**"
            - "!$test"
          deny:
            - { pkg: github.com/tarn-catalog/tarn/icebergrest, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/hms, desc: doors are independent }
            - { pkg: github.com/tarn-catalog/tarn/storage/postgres, desc: doors go through catalog }
        cmd:
          list-mode: lax
          files:
            - "$all"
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
