# A vLLM service of their own for the motion agent and the ranker, on a second card:
#   docker compose -f docker-compose.yml -f deploy/compose.motion.yml up -d

x-gopzoom: &gopzoom
  environment:
    GOPZOOM_MOTION_BASE_URL: &url http://motion:8000/v1
    GOPZOOM_MOTION_MODEL: &model ${MOTION_MODEL:-Qwen/Qwen3.5-4B}
    GOPZOOM_RANKER_BASE_URL: *url
    GOPZOOM_RANKER_MODEL: *model
  depends_on: {motion: {condition: service_healthy}}

services:
  gateway: *gopzoom
  worker: *gopzoom
  motion:
    extends: {file: docker-compose.yml, service: caption}
    command:
      - *model
      - --config
      - /etc/vllm.yaml
      - --max-model-len=16384
      - --gpu-memory-utilization=${MOTION_SHARE:-0.17}
    deploy: !override
      resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["${MOTION_GPU:-1}"]}]}}
    depends_on: {caption: {condition: service_healthy}}
  reasoning:
    depends_on: {motion: {condition: service_healthy}}
