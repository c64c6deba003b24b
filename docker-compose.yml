# A whole cluster with sample data; scripts/compose-up.sh starts it. `npm run chaos` can also run these services as
# local processes, for which every port must be in `expose` and every folder in `volumes`.
name: trawl

x-s3: &s3
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: trawl
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?run scripts/compose-up.sh}
  AWS_EC2_METADATA_DISABLED: "true"

x-server-variables: &server-variables
  <<: *s3
  TRAWL_NATS: nats://trawl:${NATS_PASSWORD:?run scripts/compose-up.sh}@nats:4222
  TRAWL_TOKEN: ${TRAWL_TOKEN:?run scripts/compose-up.sh}
  TRAWL_CLUSTER_KEY: ${TRAWL_CLUSTER_KEY:?run scripts/compose-up.sh}

x-probe: &probe
  interval: 5s
  timeout: 5s
  retries: 24

x-server: &server
  build: { context: ., target: trawl }
  user: node
  restart: unless-stopped
  stop_grace_period: 15s
  expose: ["7070", "8080"]
  depends_on:
    nats: { condition: service_healthy }
  healthcheck:
    <<: *probe
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

x-coordinator: &coordinator
  <<: *server
  command: [coordinator, --listen, "0.0.0.0:7070", --http, "0.0.0.0:8080"]
  environment:
    <<: *server-variables
    TRAWL_ALLOW: s3://samples mongodb://mongodb:27017

services:
  coordinator-1:
    <<: *coordinator
    ports: ["127.0.0.1:7070:7070", "127.0.0.1:8080:8080"]

  coordinator-2:
    <<: *coordinator
    ports: ["127.0.0.1:7071:7070", "127.0.0.1:8081:8080"]

  worker:
    <<: *server
    command: [worker, --listen, "0.0.0.0:7070", --http, "0.0.0.0:8080"]
    environment:
      <<: *server-variables
      TRAWL_SLOTS: ${TRAWL_SLOTS:-2}
    deploy: { replicas: 3 }

  # A new volume takes the mode of the folder that it covers, so any user can write to one at /var/tmp.
  nats:
    image: nats:2.15-alpine
    user: "1000:1000"
    restart: unless-stopped
    command: >-
      nats-server --jetstream --store_dir /var/tmp --addr 0.0.0.0 --port 4222 --http_port 8222
      --user trawl --pass ${NATS_PASSWORD:?run scripts/compose-up.sh}
    expose: ["4222", "8222"]
    volumes: ["nats:/var/tmp"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]

  # Silo is a maintained fork of MinIO, which no longer publishes images. It keeps MinIO's variables and paths.
  minio:
    image: pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    user: "1000:1000"
    restart: unless-stopped
    command: silo server /var/tmp/data --certs-dir /var/tmp/certs --address 0.0.0.0:9000 --quiet
    environment:
      MINIO_ROOT_USER: trawl
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?run scripts/compose-up.sh}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_API_REQUESTS_MAX: "1000"
    expose: ["9000"]
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/var/tmp"]
    healthcheck:
      <<: *probe
      test: [CMD, curl, -fs, "http://127.0.0.1:9000/minio/health/cluster"]

  # MongoDB 8 refuses to start, or crashes, on Linux 6.19 to 7.0.13 (SERVER-121912).
  mongodb:
    image: mongo:7.0
    user: mongodb
    restart: unless-stopped
    command: >-
      mongod --auth --dbpath /data/db --bind_ip 0.0.0.0 --port 27017 --nounixsocket --wiredTigerCacheSizeGB 0.25 --quiet
    environment:
      MONGO_INITDB_ROOT_USERNAME: trawl
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?run scripts/compose-up.sh}
    expose: ["27017"]
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongodb-7:/data/db"]
    healthcheck:
      <<: *probe
      # By its name: while the image creates the user, a first server listens on loopback only.
      test: [CMD, mongosh, --quiet, --host, mongodb, --eval, "db.runCommand({ ping: 1 })"]

  sample-data:
    build: { context: ., target: tools }
    user: node
    command: node --import tsx e2e/chaos/services/sample-data.ts
    environment:
      <<: *s3
      MONGODB_URI: mongodb://trawl:${MONGODB_PASSWORD:?run scripts/compose-up.sh}@mongodb:27017
    depends_on:
      minio: { condition: service_healthy }
      mongodb: { condition: service_healthy }

volumes:
  nats:
  minio:
  # Named for the release, since MongoDB cannot open the files of a later one.
  mongodb-7:
