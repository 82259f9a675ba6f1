x-env: &env
  TZ: UTC
  GOGC: "120"

x-service: &service
  image: registry.example.com/queue:1
  restart: unless-stopped
  mem_limit: 512m
  environment:
    TZ: UTC

services:
  scheduler:
    <<: *service
    environment:
      <<: *env
      ROLE: scheduler
  worker:
    <<: *service
    environment: *env
  janitor:
    <<: *service
