# Laid over docker-compose.yml and chaos.yml for a NATS cluster of three nodes.
x-variables: &variables
  TRAWL_NATS: nats://trawl:${NATS_PASSWORD}@nats:4222,nats-2:4222,nats-3:4222

x-node: &node
  image: nats:2.15-alpine
  user: "1000:1000"
  expose: ["4222", "6222", "8222"]
  healthcheck:
    interval: 5s
    retries: 24
    test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]

services:
  coordinator-1: { environment: *variables }
  coordinator-2: { environment: *variables }
  worker: { environment: *variables }

  nats:
    <<: *node
    volumes: ["nats:/var/tmp"]
    command: >-
      nats-server --name nats --jetstream --store_dir /var/tmp --addr 0.0.0.0 --port 4222 --http_port 8222
      --user trawl --pass ${NATS_PASSWORD} --no_advertise --cluster_name trawl --cluster nats://0.0.0.0:6222
      --routes nats://nats:6222,nats://nats-2:6222,nats://nats-3:6222

  nats-2:
    <<: *node
    volumes: ["nats-2:/var/tmp"]
    command: >-
      nats-server --name nats-2 --jetstream --store_dir /var/tmp --addr 0.0.0.0 --port 4222 --http_port 8222
      --user trawl --pass ${NATS_PASSWORD} --no_advertise --cluster_name trawl --cluster nats://0.0.0.0:6222
      --routes nats://nats:6222,nats://nats-2:6222,nats://nats-3:6222

  nats-3:
    <<: *node
    volumes: ["nats-3:/var/tmp"]
    command: >-
      nats-server --name nats-3 --jetstream --store_dir /var/tmp --addr 0.0.0.0 --port 4222 --http_port 8222
      --user trawl --pass ${NATS_PASSWORD} --no_advertise --cluster_name trawl --cluster nats://0.0.0.0:6222
      --routes nats://nats:6222,nats://nats-2:6222,nats://nats-3:6222

volumes:
  nats-2:
  nats-3:
