# Copy this to .github/workflows/gridlock.yml. Findings then show in pull requests, on their lines.
# It expects gridlock's sources as a submodule in third_party/gridlock. The runner needs no GPU.
name: gridlock
on: [push, pull_request]

permissions:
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
        run: third_party/gridlock/build/bin/gridlock check --sarif gridlock.sarif src/app.cu
      - name: Upload the findings
        if: ${{ !cancelled() && hashFiles('gridlock.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: gridlock.sarif
