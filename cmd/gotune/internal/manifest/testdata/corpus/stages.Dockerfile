ARG GO=1.26
FROM golang:${GO} AS build
ENV CGO_ENABLED=0 GOGC=off
RUN go build -o /out/server ./cmd/server

FROM gcr.io/distroless/static:nonroot
COPY --from=build /out/server /server
USER 65532

# The orchestrator passes the flags.
ENTRYPOINT ["/server"]
