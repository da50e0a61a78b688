version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: ["(*github.com/coder/websocket.Conn).CloseNow"]
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard: {rules: "${base-path}/infra/lintrules/rules.go", failOn: all}
    # Imports run one way: cmd, infra, functions, shared. The connector sees only the leaves of shared.
    depguard:
      rules:
        shared:
          files: ["${base-path}/shared/**"]
          deny:
            - {pkg: agentcontroller/functions, desc: shared is below functions}
            - {pkg: agentcontroller/infra, desc: shared is below infra}
            - {pkg: agentcontroller/connector, desc: the gateway does not know the connector}
        subjects:
          files: ["${base-path}/shared/**", "!**/shared/app/**", "!**/shared/httpapi/**", "!**/shared/worker/**", "!**/shared/platform/**", "!**/shared/clients/**"]
          deny:
            - {pkg: net/http, desc: subjects know no HTTP}
            - {pkg: github.com/aws, desc: subjects know no AWS type}
            - {pkg: agentcontroller/shared/app, desc: app is above the subjects}
        leaves:
          files: ["${base-path}/shared/protocol/**", "${base-path}/shared/shellrules/**", "${base-path}/shared/boltfile/**"]
          list-mode: lax
          allow: [agentcontroller/shared/protocol, agentcontroller/shared/shellrules]
          deny:
            - {pkg: agentcontroller, desc: the connector shares these}
        functions:
          files: ["${base-path}/functions/**", "!**/lambda/main.go"]
          deny:
            - {pkg: agentcontroller/functions, desc: no function imports another}
            - {pkg: agentcontroller/infra, desc: functions are below infra}
            - {pkg: agentcontroller/connector, desc: the gateway does not know the connector}
        infra:
          files: ["${base-path}/infra/**"]
          deny:
            - {pkg: agentcontroller/connector, desc: only cmd joins the gateway and the connector}
        connector:
          files: ["${base-path}/connector/**"]
          list-mode: lax
          allow: [agentcontroller/connector, agentcontroller/shared/protocol, agentcontroller/shared/shellrules, agentcontroller/shared/boltfile]
          deny:
            - {pkg: agentcontroller, desc: the connector imports only the leaves of shared}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [bodyclose, noctx]}
      # A loop's header and a swap need their two assignments together.
      - {source: '^\s*(for |\w+\[i\], \w+\[j\] = )', text: one thing a line}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
