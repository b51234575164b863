# Built from the repository's root, by deploy/deploy.sh.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The binary keeps these for GET /version, since the image has no .git to ask.
ARG SIM_GIT_COMMIT
ARG SIM_GIT_VERSION
ARG SIM_GIT_DESCRIBE
RUN cargo build --release --locked --package chainsim

FROM debian:bookworm-slim
COPY --from=build /src/target/release/chainsim /usr/local/bin/chainsim
COPY deploy/router-world.yaml /etc/chainsim/router-world.yaml
USER 65534:65534
EXPOSE 18545-18734 19000 19100-19102
ENTRYPOINT ["chainsim"]
CMD ["serve", "--bind", "0.0.0.0"]
