FROM python:3.13.13-slim-bookworm AS build
# "cpu", or empty for the CUDA build of torch.
ARG TORCH_BACKEND=cpu
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv==0.14.0 \
    && uv venv /opt/hearsay \
    && uv pip install --no-cache --python /opt/hearsay --compile-bytecode \
        ${TORCH_BACKEND:+"--torch-backend=$TORCH_BACKEND"} --constraint constraints.txt . \
    && /opt/hearsay/bin/hearsay grafana write /provisioning

FROM grafana/grafana:13.2.3 AS grafana
COPY --from=build /provisioning /etc/grafana/provisioning
USER 472

FROM python:3.13.13-slim-bookworm AS hearsay
RUN useradd --uid 10001 --create-home hearsay && install -d -o hearsay /home/hearsay/.cache
COPY --from=build /opt/hearsay /opt/hearsay
ENV PATH=/opt/hearsay/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/hearsay
ENTRYPOINT ["hearsay"]
