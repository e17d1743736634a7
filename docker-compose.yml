# `docker compose up` answers at amqp://skerry:skerry@127.0.0.1:5672/. docs/cluster.md has the settings.
name: skerry

x-logging: &logging
  driver: json-file
  options: {max-size: 10m, max-file: "3"}

# Docker 29 allows 1,024 open files. Each worker thread takes one at the broker and four in its worker.
x-ulimits: &ulimits
  nofile: 16384

x-agent: &agent
  image: ${SKERRY_IMAGE:-skerry}
  pull_policy: never
  environment:
    SKERRY_URL: amqp://skerry:${SKERRY_PASSWORD:-skerry}@rabbitmq:5672/
    SKERRY_THREADS: ${SKERRY_THREADS:-1}
  labels: [skerry.agent=true]  # how `skerry scale` finds the project
  depends_on:
    rabbitmq: {condition: service_healthy}
  healthcheck:
    # Healthy while it holds a connection to the broker: remote port 0x1628 is 5672, state 01 is established.
    test: [CMD, grep, -qs, ":1628 01 ", /proc/net/tcp, /proc/net/tcp6]
    interval: 5s
    start_period: 60s
  restart: unless-stopped
  stop_grace_period: 10s  # for a worker to hand its turns back; some engines allow 1 s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: *ulimits
  logging: *logging

services:
  rabbitmq:
    image: ${SKERRY_BROKER_IMAGE:-rabbitmq:4.2}
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: skerry
      RABBITMQ_DEFAULT_PASS: ${SKERRY_PASSWORD:-skerry}
      SKERRY_BIND: ${SKERRY_BIND:-127.0.0.1}
      SKERRY_SWARM: "{{.Service.Name}}"  # Swarm fills this in, and Compose does not
    command:
      - bash
      - -c
      - |
        refuse() { echo "$$1" >&2; exit 1; }
        if (LC_ALL=C; [[ $$RABBITMQ_DEFAULT_PASS == *[^[:print:]]* ]]); then
          refuse "RabbitMQ cannot take a SKERRY_PASSWORD outside ASCII; choose another"
        fi
        if [[ $$SKERRY_BIND != 127.* || $$SKERRY_SWARM != "{"* ]]; then
          [[ $$RABBITMQ_DEFAULT_PASS != skerry ]] ||
            refuse "SKERRY_BIND or Swarm opens the broker to others, so set a SKERRY_PASSWORD of your own"
        # Before Docker 28, neighbours on the local network can reach a port that is published on loopback.
        # Replies with a time to live of 1 reach this machine and its containers, and are never forwarded.
        # Desktop engines are not affected, and forward from their virtual machine.
        elif ! grep -qiE "linuxkit|microsoft|orbstack" /proc/version; then
          export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-kernel inet_default_listen_options [{ttl,1}]"
        fi
        exec docker-entrypoint.sh rabbitmq-server
    ports:
      - ${SKERRY_BIND:-127.0.0.1}:${SKERRY_PORT:-5672}:5672
    configs:
      - {source: rabbitmq, target: /etc/rabbitmq/conf.d/20-skerry.conf}
    # The broker keeps nothing, so neither an old password nor a full disk can outlast a restart.
    tmpfs: [/var/lib/rabbitmq]
    healthcheck:
      # Its own diagnostics pass before the port opens, and can break the first boot.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"]
      interval: 3s
      start_period: 180s
    restart: unless-stopped
    ulimits: *ulimits
    logging: *logging

  user:
    <<: *agent
    command: [agent, user]

  cluster:
    <<: *agent
    build: .  # here alone, or Compose would build the one image four times
    command: [agent, cluster]
    volumes: ["state:/var/lib/skerry"]

  migration:
    <<: *agent
    command: [agent, migration]

  worker:
    <<: *agent
    command: [agent, worker]
    scale: ${SKERRY_WORKERS:-1}  # `skerry scale` keeps it in .env
    depends_on: [cluster]  # so that `down` stops the workers first, and they hand their turns back

  dashboard:
    <<: *agent
    command: [dashboard, --in-container]
    init: true
    depends_on: [cluster]
    ports: ["127.0.0.1:${SKERRY_DASHBOARD_PORT:-8572}:8572"]  # it has no login, so never SKERRY_BIND

# A file would be mounted with the checkout's permissions, which may shut out the broker's user.
configs:
  rabbitmq:
    content: |
      # It warns at every first boot, and each of its boots is one.
      log.console.level = error
      # The default is a share of the host's memory. Queues stay nearly empty, since messages go stale in seconds.
      vm_memory_high_watermark.absolute = 1GiB

volumes:
  state:
