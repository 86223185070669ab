version: 2
project_name: tidetable
dist: dist/release

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

builds:
  - &program
    id: tidetable
    main: ./cmd/tidetable
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ['-s -w -X github.com/tidetable/tidetable/internal/cli.version=v{{ .Version }}']
  - <<: *program
    id: plugin
    main: ./cmd/kubectl-tidetable
    binary: kubectl-tidetable

# krew takes an archive with one program.
archives:
  - {id: tidetable, ids: [tidetable], files: [LICENSE], name_template: &name '{{ .Binary }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}'}
  - {id: plugin, ids: [plugin], files: [LICENSE], name_template: *name}

checksum:
  name_template: checksums.txt

krews:
  - ids: [plugin]
    url_template: '{{ .Env.SOURCE_URL }}/releases/download/v{{ .Version }}/{{ .ArtifactName }}'
    homepage: '{{ .Env.SOURCE_URL }}'
    short_description: Inspect and override predictive autoscaling
    description: Shows why Tidetable runs the replicas that it does, rolls back or pins its schedules, and replays a workload's history against the HPA.
    # It is attached to the release, and not sent to an index.
    skip_upload: true

changelog:
  disable: true

release:
  prerelease: auto
  header: '[The changelog]({{ .Env.SOURCE_URL }}/blob/v{{ .Version }}/CHANGELOG.md) says what has changed, and how to upgrade.'
  extra_files:
    - glob: dist/release/krew/tidetable.yaml
    - glob: dist/tidetable-*.tgz
