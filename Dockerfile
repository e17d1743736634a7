# One image for all four agents and the dashboard. It keeps to the classic syntax, so old engines build it too.
ARG PYTHON_IMAGE=python:3.12-slim

FROM ${PYTHON_IMAGE} AS requirements
COPY pyproject.toml .
RUN python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb")); \
print(*project["dependency-groups"]["cluster"], sep="\n", file=open("/requirements.txt", "w")); \
print(*project["project"]["dependencies"], sep="\n", file=open("/constraints.txt", "w"))'

FROM ${PYTHON_IMAGE} AS package
COPY . /source
RUN pip install --no-cache-dir --no-deps --root-user-action=ignore --no-warn-script-location --root /package /source

FROM ${PYTHON_IMAGE}
COPY --from=requirements /requirements.txt /constraints.txt /
RUN pip install --no-cache-dir --root-user-action=ignore --requirement /requirements.txt --constraint /constraints.txt \
    && useradd --uid 10001 --user-group skerry \
    && install --directory --owner skerry --group skerry /var/lib/skerry /var/cache/skerry
COPY --from=package /package /

USER 10001
# The cache is writable because another model of processor needs kernels of its own.
ENV SKERRY_STATE=/var/lib/skerry NUMBA_CACHE_DIR=/var/cache/skerry PYTHONUNBUFFERED=1
RUN skerry compile
ENTRYPOINT ["skerry"]
CMD ["agent", "worker"]
