FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
# Statically linked, so that the image needs no other file.
RUN cargo rustc --locked --profile=image --package muster --bin muster --no-default-features -- -C target-feature=+crt-static

# To pack a binary that is already built, name its folder: --build-context binary=FOLDER
FROM scratch AS binary
COPY --from=build /src/target/image/muster /muster

FROM scratch
LABEL org.opencontainers.image.title="muster" \
      org.opencontainers.image.description="A gang scheduler for Kubernetes GPU clusters" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary /muster /muster
USER 65532:65532
ENTRYPOINT ["/muster"]
CMD ["run"]
