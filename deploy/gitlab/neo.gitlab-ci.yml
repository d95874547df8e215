# Include this file, and extend .neo-check or .neo-hourly. See docs/pull-requests.md.
# Settings reach the shell only as variables, in quotes.

.neo:
  image: python:3.13
  before_script:
    - rm -rf neo-report
    - pip install --quiet --disable-pip-version-check -- "${NEO_PACKAGE:?give the address of Neo for pip, as git+URL}"
  artifacts:
    when: always
    access: developer
    expose_as: Neo report
    expire_in: 14 days
    paths: [neo-report/]
    exclude: ["neo-report/store/**/*", neo-report/last.json]
    reports:
      junit: neo-report/junit.xml

.neo-check:
  extends: .neo
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      set -- --base="${NEO_BASE:?give the URL of build N}" --new="${NEO_NEW:?give the URL of build N+1}"
      if [ -n "$NEO_CONTROL" ]; then set -- "$@" --control="$NEO_CONTROL"; fi
      if [ -n "$NEO_METHODS" ]; then set -- "$@" --methods="$NEO_METHODS"; fi
      if [ -n "$NEO_FILL_FILE" ]; then set -- "$@" --fill-file="$NEO_FILL_FILE"; fi
      if [ -n "$NEO_POSTMAN_ENVIRONMENT" ]; then set -- "$@" --postman-environment="$NEO_POSTMAN_ENVIRONMENT"; fi
      while read -r line; do if [ -n "$line" ]; then set -- "$@" --header="$line"; fi; done <<END
      $(printf %s "$NEO_HEADERS" | tr -d '\r')
      END
      while read -r line; do if [ -n "$line" ]; then set -- "$@" --site="$line"; fi; done <<END
      $(printf %s "$NEO_SITES" | tr -d '\r')
      END
      if [ -n "$NEO_POOL" ]; then set -- "$@" --pool="$NEO_POOL"; fi
      if [ -n "$NEO_READY_PATH" ]; then set -- "$@" --ready-path="$NEO_READY_PATH"; fi
      case "$NEO_VISITS" in
        true) set -- "$@" --visits ;;
        false | "") ;;
        *) echo "NEO_VISITS must be true or false." >&2; exit 2 ;;
      esac
      neo check "$@" --wait="${NEO_WAIT:-2m}" -o neo-report -- "${NEO_SOURCE:?give the requests to replay}"

.neo-hourly:
  extends: .neo
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Each run goes on from the last, so two must never run at once.
  resource_group: $CI_JOB_NAME_SLUG
  # The first run after an outage has all the missed hours to compare.
  timeout: 6 hours
  script:
    # The last delta is kept as a package. A cache may be lost, and a failed pipeline's artifacts are not the latest.
    - |
      package="$CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/$CI_JOB_NAME_SLUG/latest/delta.json"
      request() { curl --silent --show-error --max-time 300 --header "JOB-TOKEN: $CI_JOB_TOKEN" "$@" "$package"; }
      mkdir neo-report
      status=$(request --location --output neo-report/last.json --write-out '%{http_code}') || exit 2
      case "$status" in
        200) ;;
        404) rm -f neo-report/last.json ;;
        *) echo "GitLab answered $status for the last delta. The next run covers this window." >&2; exit 2 ;;
      esac
    - |
      neo compare --after neo-report/last.json -o neo-report/delta.json -- "${NEO_STORE:?give the address of the store}" \
        || test -f neo-report/delta.json || exit 2
      verdict=0
      neo report neo-report/delta.json -o neo-report --exit-code || verdict=$?
      request --fail --output /dev/null --upload-file neo-report/delta.json || exit 2
      exit "$verdict"
