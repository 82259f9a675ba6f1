services:
  edge: {image: "edge:1", environment: [GOGC=30, MODE=fast], cpus: 2}
