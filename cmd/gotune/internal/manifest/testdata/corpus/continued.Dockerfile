FROM alpine:3.20
ENV PORT=8080 \
    # A small heap, for the free tier.
    GOGC="50" \

    ADMIN_PASSWORD='hunter2 swordfish'
RUN apk add --no-cache \
      ca-certificates
ENV GOMEMLIMIT 100MiB
CMD ["server"]
