# Copy this to .github/workflows/gridlock.yml. Findings then show in pull requests, on their lines.
# It expects gridlock's sources as a submodule in third_party/gridlock. The runner needs no GPU.
name: gridlock
on: [push, pull_request]

permissions:
  actions: read # the upload needs this in a private repository
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - name: Build gridlock
        run: third_party/gridlock/scripts/setup
      - name: Check
        run: >-
          third_party/gridlock/build/bin/gridlock check
          --sarif gridlock.sarif --html gridlock.html src/app.cu
      - name: Mark the lines
        if: ${{ !cancelled() && hashFiles('gridlock.sarif') != '' }}
        run: jq --raw-output --from-file third_party/gridlock/packaging/annotations.jq gridlock.sarif
      - name: Keep the report
        if: ${{ !cancelled() && hashFiles('gridlock.html') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: gridlock-report
          path: gridlock.html
      - name: Upload to code scanning
        if: ${{ !cancelled() && hashFiles('gridlock.sarif') != '' }}
        # A private repository has code scanning only with GitHub Code Security.
        continue-on-error: ${{ github.event.repository.private }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: gridlock.sarif
