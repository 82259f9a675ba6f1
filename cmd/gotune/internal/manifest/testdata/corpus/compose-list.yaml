version: "3.8"

services:
  api:
    build: .
    ports:
      - "8080:8080"
    environment:
      - GOGC=100  # the default
      - DATABASE_URL=postgres://shop:hunter2@db/shop
    deploy:
      resources:
        limits:
          cpus: '0.50'
          memory: 512M
        reservations:
          memory: 300M

  db:
    image: postgres:16
    environment:
      POSTGRES_PASSWORD: hunter2
