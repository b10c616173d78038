# From the project's root:  docker build -f deploy/Dockerfile -t gpu-bgs .
# For a machine with no GPU, add  --build-arg EXTRAS=serve,cpu
FROM python:3.12-slim
ARG EXTRAS=serve,cuda13

RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[${EXTRAS}]"
RUN useradd --system --create-home --home-dir /var/lib/gpu-bgs gpu-bgs

# "video" lets the container decode on the GPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
USER gpu-bgs
VOLUME /var/lib/gpu-bgs
EXPOSE 8750
ENTRYPOINT ["gpu-bgs"]
CMD ["serve", "/etc/gpu-bgs/site.toml"]
