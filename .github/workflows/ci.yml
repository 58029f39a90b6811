name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0} # the upgrade test builds the last release
      - uses: actions/setup-go@v6
        with: {go-version: "1.27", check-latest: true}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  vulnerabilities:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        # The upgrade tests build the last release from history.
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.27", check-latest: true}
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...
