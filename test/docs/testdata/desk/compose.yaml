services:
  indexer:
    image: registry.example.com/indexer:1.4
    environment:
      GOGC: 100 # the default
      DB_PASSWORD: not-a-real-one
