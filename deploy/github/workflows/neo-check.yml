# Copy to .github/workflows/. Replace OWNER and COMMIT, and the step that starts your builds.
name: Neo check
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .neo-base
          persist-credentials: false
      - name: Start both builds
        run: |
          docker build --tag base .neo-base
          rm -rf .neo-base
          docker build --tag new .
          docker run --detach --publish 127.0.0.1:8000:8000 base
          docker run --detach --publish 127.0.0.1:8001:8000 new
      - uses: OWNER/neo/deploy/github@COMMIT
        with:
          source: tests/traffic.har
          base: http://127.0.0.1:8000
          new: http://127.0.0.1:8001
          control: http://127.0.0.1:8000
