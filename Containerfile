# The image of the jobs in deploy/. See docs/cluster.md.
FROM docker.io/library/rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

# The C library and the public certificate authorities, with no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /built/bin/mcpvolley /usr/local/bin/
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/mcpvolley/
# A number, because Kubernetes cannot tell whether a name is root.
USER 65532:65532
WORKDIR /home/nonroot
ENTRYPOINT ["/usr/local/bin/mcpvolley"]
