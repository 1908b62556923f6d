# Build from the top of the checkout: docker build -f docker/Dockerfile -t tarn .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=""
RUN CGO_ENABLED=0 GOARCH="$TARGETARCH" go build -trimpath -o /tarn \
    -ldflags "-s -w -X github.com/tarn-catalog/tarn/cmd/build.release=$VERSION" ./cmd/tarn

# It has no shell, and no C library for a private Postgres: give it a database URL and a warehouse.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /tarn /usr/local/bin/tarn
USER 65532:65532
ENV TARN_LISTEN=0.0.0.0:8181 TARN_LOG_FORMAT=json
EXPOSE 8181 9083
ENTRYPOINT ["/usr/local/bin/tarn"]
CMD ["serve"]
