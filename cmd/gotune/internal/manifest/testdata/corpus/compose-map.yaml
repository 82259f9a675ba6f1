services:
    gateway:
        image: registry.example.com/gateway:2
        environment:
            GOGC: 200
            GOMAXPROCS:
            SESSION_SECRET: swordfish
        cpus: 1.5
        mem_limit: 1g
        memswap_limit: 1g
        mem_reservation: 128m
