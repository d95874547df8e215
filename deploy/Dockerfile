# From the root of the checkout: docker build -f deploy/Dockerfile -t neo-mirror:0.1.0 .
FROM python:3.13 AS build
COPY pyproject.toml README.md /source/
COPY neo /source/neo
# neo/ links to these three folders.
COPY addons /source/addons
COPY comparators /source/comparators
COPY reports /source/reports
RUN python -m venv --without-pip /opt/neo \
    && python -m pip --python /opt/neo/bin/python install --no-cache-dir /source

FROM python:3.13-slim
# tini passes signals on, and reaps what a killed worker leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/neo --create-home neo
COPY --from=build /opt/neo /opt/neo
ENV PATH=/opt/neo/bin:$PATH MIRROR_SPOOL_DIR=/var/lib/neo/spool
# Kubernetes can only tell from a number that the user is not root.
USER 10001:10001
WORKDIR /var/lib/neo
ENTRYPOINT ["tini", "--", "neo"]
CMD ["--help"]
