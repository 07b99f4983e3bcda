version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    misspell:
      mode: restricted
    depguard:
      # Imports point one way: schema, weights and kernels <- engine <- server <- bench <- tools.
      rules:
        schema:
          list-mode: lax
          files: ["${base-path}/schema/**"]
          allow: [deg/schema]
          deny: [{pkg: deg/, desc: schema imports nothing else of deg's}]
        weights:
          list-mode: lax
          files: ["${base-path}/weights/**"]
          allow: [deg/weights]
          deny: [{pkg: deg/, desc: weights imports nothing else of deg's}]
        kernels:
          list-mode: lax
          files: ["${base-path}/kernels/**"]
          allow: [deg/kernels]
          deny: [{pkg: deg/, desc: kernels imports nothing else of deg's}]
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**"]
          allow: [deg/engine, deg/kernels, deg/schema, deg/weights]
          deny: [{pkg: deg/, desc: "engine imports only schema, weights and kernels"}]
        server:
          list-mode: lax
          files: ["${base-path}/server/**", "!$test"]
          allow: [deg/engine, deg/schema, deg/server]
          deny: [{pkg: deg/, desc: server imports only engine and schema}]
        bench:
          list-mode: lax
          files: ["${base-path}/bench/**"]
          deny: [{pkg: deg/tools, desc: nothing imports tools}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
