services:
  base:
    image: registry.example.com/bot:1
    cpu_quota: 50000
    mem_limit: 400mb
    environment:
      - "GOGC=60"
  chat:
    extends: base
    environment:
      - "ROOM=chat"
  remote:
    extends:
      file: compose-map.yaml
      service: gateway
