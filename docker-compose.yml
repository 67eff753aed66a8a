# gopzoom on one 80 GB GPU: `docker compose up -d`. docs/deployment.md explains the variables and the shares.
name: gopzoom

x-models:
  global: &global-model ${GLOBAL_MODEL:-Qwen/Qwen3.5-4B}
  caption: &caption-model ${CAPTION_MODEL:-Qwen/Qwen3.5-4B}
  reasoning: &reasoning-model ${REASONING_MODEL:-Qwen/Qwen3.5-27B-FP8}

x-service: &service
  restart: unless-stopped
  logging: {driver: local}  # it rotates

x-healthy: &healthy {condition: service_healthy}
x-gpu: &gpu {driver: nvidia, capabilities: [gpu]}

x-gopzoom: &gopzoom
  <<: *service
  build: .
  init: true
  stop_grace_period: 30s
  env_file: [{path: .env, required: false}]
  environment:
    GOPZOOM_API_KEY: ${GOPZOOM_API_KEY:-}
    GOPZOOM_DATA_DIR: /data
    GOPZOOM_DATABASE_URL: postgresql://gopzoom:${POSTGRES_PASSWORD:-gopzoom}@postgres/gopzoom
    GOPZOOM_CHROMA_URL: http://chroma:8000
    GOPZOOM_GLOBAL_BASE_URL: http://global:8000/v1
    GOPZOOM_GLOBAL_MODEL: *global-model
    GOPZOOM_CAPTION_BASE_URL: http://caption:8000/v1
    GOPZOOM_CAPTION_MODEL: *caption-model
    GOPZOOM_MOTION_BASE_URL: http://caption:8000/v1
    GOPZOOM_MOTION_MODEL: *caption-model
    GOPZOOM_RANKER_BASE_URL: http://caption:8000/v1
    GOPZOOM_RANKER_MODEL: *caption-model
    GOPZOOM_REASONING_BASE_URL: http://reasoning:8000/v1
    GOPZOOM_REASONING_MODEL: *reasoning-model
    # This reasoner is on the same machine. An override that moves it elsewhere should turn this off.
    GOPZOOM_REASONING_IMAGES: ${GOPZOOM_REASONING_IMAGES:-true}
  volumes: [data:/data, embedders:/models]
  networks: [default, storage]
  deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${EMBEDDER_GPU:-0}"]}]}}}
  depends_on:
    postgres: *healthy
    chroma: *healthy
    global: *healthy
    caption: *healthy
    reasoning: *healthy

x-vllm: &vllm
  <<: *service
  image: vllm/vllm-openai:v0.36.0
  entrypoint: [vllm, serve]
  shm_size: 4gb
  environment:
    HF_TOKEN: ${HF_TOKEN:-}
    HF_HUB_DISABLE_TELEMETRY: "1"
    VLLM_NO_USAGE_STATS: "1"
  configs: [{source: vllm, target: /etc/vllm.yaml}]
  volumes: [weights:/root/.cache/huggingface, compiled:/root/.cache/vllm]
  healthcheck:
    test: &http-health
      - CMD
      - python3
      - -c
      - from http.client import HTTPConnection as C; c = C('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200
    interval: 10s
    timeout: 10s
    retries: 6
    start_period: 2h  # the first start downloads the model

services:
  gateway:
    <<: *gopzoom
    command: [gopzoom, serve, --host, 0.0.0.0, --no-ingest]
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1}:${GATEWAY_PORT:-8000}:8000"]
    healthcheck: {test: *http-health, interval: 10s, timeout: 5s, start_period: 10m}

  worker:
    <<: *gopzoom
    command: [gopzoom, worker]

  postgres:
    <<: *service
    image: postgres:17.11-alpine
    environment:
      POSTGRES_USER: gopzoom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gopzoom}
    shm_size: 256mb
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      # Over TCP: the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gopzoom]
      interval: 5s
      start_period: 1m

  chroma:
    <<: *service
    image: chromadb/chroma:1.5.9
    volumes: [chroma:/data]
    networks: [storage]
    healthcheck:
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8000 && printf 'GET /api/v2/heartbeat HTTP/1.0\r\n\r\n' >&3 && grep -q heartbeat <&3
      interval: 5s
      start_period: 1m

  # Each vLLM service measures the free memory as it starts, so each waits for the one before it.
  global:
    <<: *vllm
    command:
      - *global-model
      - --config
      - /etc/vllm.yaml
      - --max-model-len=49152
      - --gpu-memory-utilization=${GLOBAL_SHARE:-0.19}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${GLOBAL_GPU:-0}"]}]}}}

  caption:  # and the motion agent and the ranker
    <<: *vllm
    command:
      - *caption-model
      - --config
      - /etc/vllm.yaml
      - --max-model-len=16384
      - --gpu-memory-utilization=${CAPTION_SHARE:-0.17}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${CAPTION_GPU:-0}"]}]}}}
    depends_on: {global: *healthy}

  reasoning:
    <<: *vllm
    command:
      - *reasoning-model
      - --config
      - /etc/vllm.yaml
      - --max-model-len=49152
      - --gpu-memory-utilization=${REASONING_SHARE:-0.51}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${REASONING_GPU:-0}"]}]}}}
    depends_on: {caption: *healthy}

configs:
  vllm: {file: deploy/vllm.yaml}

networks:
  storage: {internal: true}

volumes:
  data:
  postgres:
  chroma:
  embedders:
  weights:
  compiled:
