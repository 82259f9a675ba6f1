services:
  proxy:
    image: registry.example.com/proxy:${TAG:-latest}
    env_file:
      - proxy.env
    environment:
      GOMEMLIMIT: ${PROXY_MEMORY:-300MiB}
      PRICE: $$5
  sized:
    image: registry.example.com/proxy:1
    mem_limit: ${LIMIT:-512m}
