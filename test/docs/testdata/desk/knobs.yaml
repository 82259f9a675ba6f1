import:
  optimizer.go:
domain:
  common:
    target: duration:min
