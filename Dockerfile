FROM node:22-bookworm-slim AS page
WORKDIR /source/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY web .
RUN npm run build -- --emptyOutDir --outDir /page

FROM rust:1.95-bookworm AS binary
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
COPY --from=page /page crates/server/web-dist
RUN cargo install --locked --path crates/runtower --root /installed

FROM debian:bookworm-slim
# curl is for the health check.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group runtower && install -d -m 700 -o runtower -g runtower /data
COPY --from=binary /installed/bin/runtower /usr/local/bin/
USER 10001
ENV RUNTOWER_HOST=0.0.0.0 RUNTOWER_DATA_DIR=/data
VOLUME /data
EXPOSE 4317 4318
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:4318/healthz"]
ENTRYPOINT ["runtower"]
CMD ["serve", "--no-open"]
