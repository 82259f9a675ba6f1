# The image of "make agent-image", for a container engine. From the repository's root:
#
#   docker buildx build --file deploy/agent/Dockerfile --platform linux/amd64,linux/arm64 --tag REGISTRY/gotune-agent:VERSION --push .
#
# VERSION is what "gotune version" prints first, with - for any +. The build takes it from .git.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /gotune ./cmd/gotune

FROM scratch
COPY --from=build /gotune /gotune
USER 65532:65532
ENTRYPOINT ["/gotune"]
