# One server on PostgreSQL:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up
# Or three, behind PgBouncer and nginx:
#   docker compose --profile scale up proxy

x-likelier: &likelier
  build:
    context: .
    target: likelier
  restart: unless-stopped
  stop_grace_period: 30s

x-settings: &settings
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
  LIKELIER_PUBLIC_URL: ${LIKELIER_PUBLIC_URL:-}
  LIKELIER_LOOK_EVERY: ${LIKELIER_LOOK_EVERY:-}
  LIKELIER_ALERT_AFTER: ${LIKELIER_ALERT_AFTER:-}
  LIKELIER_PUBLIC_RATE: ${LIKELIER_PUBLIC_RATE:-}

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: likelier
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    command: postgres -c shared_buffers=512MB -c max_wal_size=4GB
    shm_size: 256m
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it first sets itself up, the server listens on its socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "likelier"]
      interval: 3s
      retries: 20
    restart: unless-stopped

  likelier:
    <<: *likelier
    environment:
      <<: *settings
      LIKELIER_DATABASE_URL: postgresql://likelier@database/likelier
      LIKELIER_PROXIES: ${LIKELIER_PROXIES:-0}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      database:
        condition: service_healthy

  pgbouncer:
    profiles: [scale]
    build:
      context: .
      target: pgbouncer
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    healthcheck:
      test: ["CMD", "bash", "-c", ": < /dev/tcp/127.0.0.1/6432"]
      interval: 3s
      retries: 20
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  hosts:
    <<: *likelier
    profiles: [scale]
    deploy:
      replicas: 3
    environment:
      <<: *settings
      LIKELIER_DATABASE_URL: postgresql://likelier@pgbouncer:6432/likelier
      LIKELIER_PROXIES: ${LIKELIER_PROXIES:-1}
    depends_on:
      pgbouncer:
        condition: service_healthy

  proxy:
    profiles: [scale]
    image: nginx:stable
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      hosts:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:
