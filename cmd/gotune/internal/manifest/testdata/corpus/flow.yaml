{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [
  {name: probe, image: "probe:1", env: [{name: API_TOKEN, value: swordfish}, {name: GOGC, value: "off"}], resources: {limits: {cpu: 1, memory: 536870912}}}
]}}
