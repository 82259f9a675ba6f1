command: [./app]
