# What every vLLM service has in common: `vllm serve MODEL --config deploy/vllm.yaml`.

# ZoomV sends up to 80 frames, each of at most 768 x 768 pixels. vLLM sizes its buffers by these limits.
limit-mm-per-prompt: '{"image": 80, "video": 0}'
mm-processor-kwargs: '{"max_pixels": 589824}'
mm-processor-cache-gb: 2

# Small batches keep the working memory of the services small. Qwen3.5 also needs a cache block for
# each sequence, and vLLM refuses to start if its default number of them does not fit.
max-num-seqs: 16
max-num-batched-tokens: 4096

# Frames come first in a prompt, so a second question about them reuses the work.
enable-prefix-caching: true
# Ingest is sent with a lower priority than questions.
scheduling-policy: priority
# The reasoning agent thinks, and calls tools. Both parsers suit Qwen3.5; another family has its own.
reasoning-parser: qwen3
enable-auto-tool-choice: true
tool-call-parser: qwen3_coder
