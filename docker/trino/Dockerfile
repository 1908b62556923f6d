# Trino with Tarn's procedures. Build from the top of the checkout.
FROM eclipse-temurin:25-jdk AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY clients clients
COPY tests/setup tests/setup
RUN clients/build trino

FROM trinodb/trino:476
COPY --from=build /src/clients/dist/trino/476/tarn /usr/lib/trino/plugin/tarn
