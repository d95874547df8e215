# Your builds N and N+1, Neo in front of N, and MinIO as the store. See docs/containers.md.
name: neo

x-neo: &neo
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-store: &store
  MIRROR_CONFIG: /etc/neo/neo.toml
  MIRROR_SECRET: ${MIRROR_SECRET:?give one from openssl rand -hex 32}
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: neo
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?give one from openssl rand -hex 16}

services:
  base:
    image: ${BASE_IMAGE:?give the image of build N}

  new:
    image: ${NEW_IMAGE:?give the image of build N+1}

  minio:
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-01-20T14-49-07Z}
    # A folder at the top of the disk is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/mirror && exec minio server /data --address 0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: neo
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    volumes: ["store:/data"]

  neo:
    <<: *neo
    command:
      - proxy
      - --listen=0.0.0.0:18080
      - --upstream=http://base:${APP_PORT:-8000}
      - --edge
      - --metrics=0.0.0.0:19464
      - --env-file=/etc/neo/neo.env
    environment:
      <<: *store
      MIRROR_TARGET_HOSTNAME: new:${APP_PORT:-8000}
      MIRROR_RESPONSE_DISPATCH_PATH: s3://mirror/app
    ports: ["127.0.0.1:8080:18080", "127.0.0.1:9464:19464"]
    # The whole folder is mounted, because a mounted file stays the old one when an editor replaces it.
    volumes: ["./settings:/etc/neo:ro", "spool:/var/lib/neo"]
    # This is for the order of stopping: N and the store must outlast Neo's drain.
    depends_on: [base, new, minio]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:19464/healthz')"]
      interval: 10s
      timeout: 5s
    restart: unless-stopped
    stop_grace_period: 70s
    # The two are equal so that nothing is swapped: memory holds unmasked traffic.
    mem_limit: 1g
    memswap_limit: 1g

  compare:
    <<: *neo
    profiles: [compare]
    entrypoint: [tini, -g, --, sh, -euc]
    command:
      - |
        cd /report
        rm -f delta.json index.html junit.xml summary.md
        neo compare s3://mirror/app --last 1h -o delta.json || test -f delta.json || exit 2
        neo report delta.json -o . --exit-code
    environment: *store
    volumes: ["./settings:/etc/neo:ro", "./report:/report"]
    depends_on: [minio]

volumes:
  spool:
  store:
