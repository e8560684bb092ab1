# spamd on PostgreSQL, for a mail server on the host.
#   POSTGRES_PASSWORD=... docker compose -f docker/compose.postgresql.yaml up
name: spamd-postgresql

services:
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: spamd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=spamd]
      interval: 5s
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  spamd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    depends_on:
      database:
        condition: service_healthy
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD}
      SPAMD_DATABASE_URL: postgresql://spamd@database/spamd
      # The host's connections come from this network's gateway. Loopback is for the health check.
      SPAMD_TRUSTED_NETWORKS: 127.0.0.0/8,172.28.83.1
    ports:
      - 127.0.0.1:8783:8783
      - 127.0.0.1:10028:10028
      - 127.0.0.1:10783:10783
    volumes:
      - state:/var/lib/spamd
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 160s
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.83.0/24
          gateway: 172.28.83.1

volumes:
  database:
  state:
