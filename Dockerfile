# docker build -t deg .
# docker run -p 8790:8790 -e DEG_API_KEY=secret -v deg-models:/models deg

FROM rust:1-bookworm AS rust

FROM golang:1.26-bookworm AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup GOFLAGS=-buildvcs=false
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache --mount=type=cache,target=/go/pkg/mod DESTDIR=/staged ./build.sh install

FROM debian:bookworm-slim
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home deg && install --directory --owner deg /models
COPY --from=build /staged/usr/local /usr/local

# Listening on all interfaces needs DEG_API_KEY, or DEG_ALLOW_NO_KEY=true.
ENV HF_HOME=/models DEG_HOST=0.0.0.0 DEG_PORT=8790
USER 10001
VOLUME /models
EXPOSE 8790
# The first start downloads the model.
HEALTHCHECK --interval=10s --timeout=3s --start-period=15m \
    CMD ["sh", "-c", "curl --fail --silent --output /dev/null \"http://127.0.0.1:$DEG_PORT/health\""]
ENTRYPOINT ["deg"]
CMD ["serve"]
