services:
  app:
    image: registry.example.com/app:1
    mem_limit: 1g
    environment:
      GOGC: "100"
