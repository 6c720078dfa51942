version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # go-json-experiment has this option, which staticcheck does not know.
      - linters: [staticcheck]
        text: "SA5008: .* unknown `embed` tag option"
formatters:
  enable: [gofmt]
