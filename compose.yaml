services:
  shearpin:
    build: .
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      SHEARPIN_STATE: postgres://shearpin:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/shearpin
      SHEARPIN_URL: ${SHEARPIN_URL:-http://localhost:8700}
      DATAHUB_GMS_URL:
      DATAHUB_GMS_TOKEN:
      GITHUB_REPOSITORY:
      GITHUB_TOKEN:
      GITHUB_APP_ID:
      GITHUB_APP_PRIVATE_KEY:
      GITHUB_WEBHOOK_SECRET:
      GITHUB_CLIENT_ID:
      GITHUB_CLIENT_SECRET:
      SLACK_BOT_TOKEN:
      SLACK_SIGNING_SECRET:
    volumes:
      - ${PROJECT:-./examples/shop}:/project:ro
    # For a proxy with TLS on the same host.
    ports:
      - 127.0.0.1:8700:8700
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: shearpin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shearpin]
      interval: 5s
    restart: unless-stopped

volumes:
  records:
