# Postfix with spamd beside it. Each has a fixed address, so that either can restart alone.
#   MAIL_DOMAIN=example.com NEXT_HOP=lmtp:inet:mailstore:24 docker compose -f docker/compose.postfix.yaml up
name: spamd-postfix

services:
  postfix:
    build: postfix
    environment:
      MAIL_DOMAIN: ${MAIL_DOMAIN:?the domain to take mail for}
      NEXT_HOP: ${NEXT_HOP:?a Postfix transport, such as lmtp:inet:mailstore:24}
      MILTER: 172.28.84.3:10028
      RETURN: 172.28.84.2:10026
    networks:
      default:
        ipv4_address: 172.28.84.2
    ports:
      - 127.0.0.1:2525:25
    volumes:
      - queue:/var/spool/postfix
    restart: unless-stopped

  spamd:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    networks:
      default:
        ipv4_address: 172.28.84.3
    ports:
      - 127.0.0.1:8783:8783
    environment:
      SPAMD_TRUSTED_NETWORKS: 127.0.0.0/8,172.28.84.2
      SPAMD_OWN_NETWORKS: 172.28.84.3
      SPAMD_RELAY: smtp://172.28.84.2:10026
      SPAMD_USERS__DEFAULT_DOMAIN: ${MAIL_DOMAIN}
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
        - subnet: 172.28.84.0/24
          ip_range: 172.28.84.128/25

volumes:
  queue:
  state:
