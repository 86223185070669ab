version: "2"

run:
  build-tags: [e2e, neighbours]
  allow-parallel-runners: true

linters:
  default: none
  enable: [depguard, errcheck, errorlint, forbidigo, govet, ineffassign, revive, staticcheck, unused]
  settings:
    depguard:
      rules:
        pure:
          files:
            - "**/planner/**"
            - "**/schedule/**"
            - "**/internal/core/**"
            - "!$test"
          list-mode: lax
          allow:
            - k8s.io/apimachinery/pkg/api/resource
            - k8s.io/apimachinery/pkg/api/validation
            - k8s.io/apimachinery/pkg/util/validation
          deny:
            - {pkg: k8s.io, desc: pure packages take plain values and no Kubernetes client}
            - {pkg: sigs.k8s.io, desc: pure packages take plain values and no Kubernetes client}
            - {pkg: github.com/prometheus, desc: pure packages take plain values and no Prometheus client}
            - {pkg: net/http, desc: pure packages do no I/O}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^any$
          msg: use a concrete type; where a library's signature forces it, say so with nolint
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: pure packages read no clock, so take the time as an argument
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: use-any
        - name: var-naming
  exclusions:
    rules:
      - linters: [forbidigo]
        text: read no clock
        path-except: ^(planner|schedule|internal/core)/
      # A type parameter is concrete wherever it is used.
      - linters: [forbidigo]
        text: use a concrete type
        source: '^(func|type) \w+\[[^]]*\bany\b'
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tidetable/tidetable]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
