# One model for all five agents, on a 24 GB card:
#   docker compose -f docker-compose.yml -f deploy/compose.24gb.yml up -d

x-environment: &environment
  GOPZOOM_CAPTION_BASE_URL: &url http://global:8000/v1
  GOPZOOM_CAPTION_MODEL: &model ${GLOBAL_MODEL:-Qwen/Qwen3.5-4B}
  GOPZOOM_MOTION_BASE_URL: *url
  GOPZOOM_MOTION_MODEL: *model
  GOPZOOM_RANKER_BASE_URL: *url
  GOPZOOM_RANKER_MODEL: *model
  GOPZOOM_REASONING_BASE_URL: *url
  GOPZOOM_REASONING_MODEL: *model

services:
  gateway:
    environment: *environment
    depends_on: {caption: !reset null, reasoning: !reset null}
  worker:
    environment: *environment
    depends_on: {caption: !reset null, reasoning: !reset null}
  global:
    command:
      - *model
      - --config
      - /etc/vllm.yaml
      - --max-model-len=49152
      - --gpu-memory-utilization=${GLOBAL_SHARE:-0.72}
  caption: !reset null
  reasoning: !reset null
