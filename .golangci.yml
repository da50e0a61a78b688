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
        # A feature's tests use the rig, and so the whole product.
        shared:
          files: ["${base-path}/shared/**", "!**/shared/feature/**/*_test.go"]
          deny:
            - {pkg: agentcontroller/functions, desc: shared is below functions}
            - {pkg: agentcontroller/infra, desc: shared is below infra}
            - {pkg: agentcontroller/connector, desc: the gateway does not know the connector}
        product:
          files: ["!$test", "!**/e2e/**"]
          deny:
            - {pkg: agentcontroller/e2e, desc: the rig is for tests}
        models:
          files: ["${base-path}/shared/model/**"]
          deny:
            - {pkg: net/http, desc: models know no HTTP}
            - {pkg: github.com/aws, desc: models know no AWS type}
            - {pkg: agentcontroller/shared/core, desc: the core is above the models}
            - {pkg: agentcontroller/shared/feature, desc: features are above the models}
            - {pkg: agentcontroller/shared/app, desc: app is above the models}
        core:
          files: ["${base-path}/shared/core/**", "!$test"]
          deny:
            - {pkg: agentcontroller/shared/feature, desc: the core names no feature}
        # A feature imports only those before it in app.New. The compiler holds that, since each gets those that it uses.
        features:
          files: ["${base-path}/shared/core/**", "${base-path}/shared/feature/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: features know no AWS type}
            - {pkg: agentcontroller/shared/httpapi, desc: features know no route}
            - {pkg: agentcontroller/shared/app, desc: app is above the features}
        leaves:
          files: ["${base-path}/shared/protocol/**", "${base-path}/shared/shellrules/**", "${base-path}/shared/boltfile/**"]
          list-mode: lax
          allow: [agentcontroller/shared/protocol, agentcontroller/shared/shellrules, agentcontroller/shared/boltfile]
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
        agentctl:
          files: ["${base-path}/cmd/agentctl/internal/**"]
          deny:
            - {pkg: github.com/spf13, desc: commands and flags stay in cmd/agentctl itself}
        connector:
          files: ["${base-path}/connector/**"]
          list-mode: lax
          allow: [agentcontroller/connector, agentcontroller/shared/protocol, agentcontroller/shared/shellrules, agentcontroller/shared/boltfile]
          deny:
            - {pkg: agentcontroller, desc: the connector imports only the leaves of shared}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '_test\.go|^e2e/rig/', linters: [bodyclose, noctx]}
      - {path: ^e2e/rig/, linters: [revive], text: should have comment}
      # A loop's header and a swap need their two assignments together.
      - {source: '^\s*(for |\w+\[i\], \w+\[j\] = )', text: one thing a line}

formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 160, reformat-tags: false, shorten-comments: false}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
