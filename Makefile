AGENT_IMAGE ?= localhost/gotune-agent
ARCH ?= $(shell go env GOARCH)
OUT ?= dist

.PHONY: build test tidy release agent-image test-kube test-kube-control-plane

build:
	go build ./cmd/gotune

test:
	go test work

# Run this after changing what the command imports, in place of "go mod tidy".
tidy:
	deploy/tidy

# Archives, Debian packages and checksums. TARGETS=linux/arm64 builds fewer. See docs/installing.md.
release:
	deploy/release $(OUT) $(TARGETS)

# The image that brings gotune into the pods of --kube, as an archive. It needs no container engine.
# Its tag is gotune's version, and is written beside it.
agent-image:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build -trimpath -ldflags='-s -w' -o $(OUT)/agent/gotune ./cmd/gotune
	go run ./deploy/mkimage -tag $(AGENT_IMAGE) -o $(OUT)/gotune-agent.tar $(OUT)/agent/gotune >$(OUT)/gotune-agent.tag

# Whole experiments on a real control plane, and on a real node under qemu. See test/kube/README.md.
test-kube:
	go test -count=1 -timeout 40m -v ./test/kube -kube

test-kube-control-plane:
	go test -count=1 -timeout 15m -v ./test/kube -kube -skip TestNode
