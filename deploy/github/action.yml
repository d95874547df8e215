name: Neo
description: >-
  Replays requests against two builds, or compares what production has mirrored since the last run. Publishes the
  summary, the JUnit results and the report, and fails unless the verdict is a pass. See docs/pull-requests.md.

inputs:
  source:
    description: The requests to replay, such as an access log or a HAR file.
  base:
    description: The URL of build N.
  new:
    description: The URL of build N+1.
  control:
    description: The URL of build N again, to learn what is noise.
  visits:
    description: Whether to replay whole visits, as true or false.
    default: "false"
  methods:
    description: The methods to send, such as GET,POST. Both builds perform each write.
  fill-file:
    description: A file with one NAME=VALUE on each line, such as a test account's password, for masked values.
  postman-environment:
    description: A Postman environment, which gives values to the variables of a collection.
  headers:
    description: "Headers to set on every request, with one `Name: value` on each line."
  sites:
    description: The hosts whose requests are taken from the file, with one on each line.
  pool:
    description: The pool of the pairs, and the one to read from a store.
  ready-path:
    description: A build is up once this path answers with a 2xx.
  wait:
    description: How long to wait for the builds to come up.
    default: 2m
  store:
    description: For the hourly job, in place of all the above. The store to compare, such as s3://bucket/prefix.
  name:
    description: The name of the artifact. Each use of this action in a repository needs its own.
    default: neo-report

outputs:
  folder:
    description: The folder with index.html, junit.xml, summary.md and delta.json.
    value: ${{ steps.neo.outputs.folder }}
  exit-code:
    description: 0 for a pass, 1 for potential issues, 3 for inconclusive, and 2 for an error.
    value: ${{ steps.neo.outputs.exit-code }}

# Inputs reach the shell only as environment variables, in quotes.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install Neo
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/neo.XXXXXX")
        "$PYTHON" -m venv "$home"
        "$home/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH/../.."
        echo "home=$home" >>"$GITHUB_OUTPUT"

    - id: last
      name: Find the last delta
      if: inputs.store != ''
      shell: bash
      env:
        NEO_HOME: ${{ steps.install.outputs.home }}
        NEO_NAME: ${{ inputs.name }}
        GITHUB_TOKEN: ${{ github.token }}
      run: |
        "$NEO_HOME/bin/python" "$GITHUB_ACTION_PATH/last_run.py" >>"$GITHUB_OUTPUT"

    - if: steps.last.outputs.run-id != ''
      uses: actions/download-artifact@v7
      with:
        name: ${{ inputs.name }}
        run-id: ${{ steps.last.outputs.run-id }}
        github-token: ${{ github.token }}
        path: ${{ steps.install.outputs.home }}/last

    - id: neo
      name: Run Neo
      shell: bash
      env:
        NEO_HOME: ${{ steps.install.outputs.home }}
        NEO_SOURCE: ${{ inputs.source }}
        NEO_BASE: ${{ inputs.base }}
        NEO_NEW: ${{ inputs.new }}
        NEO_CONTROL: ${{ inputs.control }}
        NEO_VISITS: ${{ inputs.visits }}
        NEO_METHODS: ${{ inputs.methods }}
        NEO_FILL_FILE: ${{ inputs.fill-file }}
        NEO_POSTMAN_ENVIRONMENT: ${{ inputs.postman-environment }}
        NEO_HEADERS: ${{ inputs.headers }}
        NEO_SITES: ${{ inputs.sites }}
        NEO_POOL: ${{ inputs.pool }}
        NEO_READY_PATH: ${{ inputs.ready-path }}
        NEO_WAIT: ${{ inputs.wait }}
        NEO_STORE: ${{ inputs.store }}
      run: |
        bash "$GITHUB_ACTION_PATH/run.sh"

    - if: always() && steps.neo.outputs.folder != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: |
          ${{ steps.neo.outputs.folder }}
          !${{ steps.neo.outputs.folder }}/store
        retention-days: 14
        overwrite: true
