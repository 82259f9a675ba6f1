services:
  app:
    mem_limit: 2g
    environment:
      GOGC: "50"
