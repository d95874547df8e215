# Copy to .github/workflows/. Replace OWNER, COMMIT and the store.
name: Neo hourly
on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
permissions:
  contents: read
  actions: read
# Each run goes on from the last, so two must never run at once.
concurrency: neo-hourly
jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      # This is for neo.toml.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/neo/deploy/github@COMMIT
        with:
          store: s3://example-bucket/mirror
          name: neo-hourly
        env:
          MIRROR_SECRET: ${{ secrets.MIRROR_SECRET }}
          AWS_ACCESS_KEY_ID: ${{ secrets.NEO_AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.NEO_AWS_SECRET_ACCESS_KEY }}
          AWS_DEFAULT_REGION: us-east-1
