# Scaled mode on one machine. Untested: no container engine was at hand. See docs/reference/deployment.md.

x-agentchat: &agentchat
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # more than AGENTCHAT_DRAIN_SECONDS
  env_file: .env
  environment:
    # These three replace what .env may say for a run outside the containers.
    AGENTCHAT_DATA_DIR: /data
    DATABASE_URL: postgres://agentchat:${POSTGRES_PASSWORD:?set it in .env}@postgres/agentchat
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    # From the shell, else from .env, else unset. A blank would hide a value in /data/.env.
    AGENTCHAT_URL:
    ANTHROPIC_API_KEY:
    ANTHROPIC_BASE_URL:
    ANTHROPIC_WORKSPACE_ID:
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *agentchat
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        # The empty ProxyHandler keeps the probe away from any proxy that .env names.
        - "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"
      start_period: 1m

  worker:
    <<: *agentchat
    command: [worker]
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agentchat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agentchat]
      interval: 3s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

volumes:
  data:
  postgres:
