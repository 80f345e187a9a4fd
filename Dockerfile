# cloakctl serve, with Chromium. See docs/server.md.
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates chromium chromium-sandbox fonts-liberation fonts-noto-color-emoji python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=notify,pdf,xlsx
COPY . /usr/src/cloakctl
# With no compiler here, `cloakctl` is the Python launcher. The server does not go through it.
RUN python3 -m venv /opt/cloakctl \
    && /opt/cloakctl/bin/pip install --no-cache-dir "/usr/src/cloakctl${EXTRAS:+[$EXTRAS]}" \
    && useradd --create-home --uid 10001 cloakctl \
    && install --directory --owner cloakctl --group cloakctl --mode 0700 /data

# Debian's launcher reads this folder. The browser keeps its sandbox unless CHROMIUM_NO_SANDBOX is set.
RUN echo 'CHROMIUM_FLAGS="$CHROMIUM_FLAGS ${CHROMIUM_NO_SANDBOX:+--no-sandbox}"' > /etc/chromium.d/cloakctl

ENV PATH=/opt/cloakctl/bin:/usr/local/bin:/usr/bin:/bin CLOAKCTL_HOME=/data
USER cloakctl
WORKDIR /home/cloakctl
VOLUME /data
EXPOSE 3741
HEALTHCHECK CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3741); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]

# Keepers outlive the call that starts them, so something must reap them. Further arguments are flags of `serve`.
ENTRYPOINT ["tini", "--", "cloakctl", "serve", "--bind", "0.0.0.0", "--stop-browsers"]
