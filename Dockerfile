# The gateway and the ingest worker. The agents run in vLLM's own image.
FROM python:3.11.18-slim-trixie

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /opt/gopzoom

# Dependencies come first, so that a change of code does not fetch torch again. CI tests these versions.
COPY pyproject.toml deploy/constraints.txt ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && pip install -r requirements.txt -c constraints.txt \
    && pip install --no-deps resemblyzer==0.1.4
COPY . .
RUN pip install --no-deps . \
    && useradd --create-home --uid 10001 gopzoom \
    && install -d -o gopzoom -g gopzoom -m 700 /data /models \
    && install -m 755 deploy/entrypoint.sh /usr/local/bin/entrypoint

USER gopzoom
WORKDIR /home/gopzoom
ENV GOPZOOM_DATA_DIR=/data HF_HOME=/models
# On a GPU, torch would build some kernels at their first use, and this image has no compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1
EXPOSE 8000
ENTRYPOINT ["entrypoint"]
CMD ["gopzoom", "serve", "--host", "0.0.0.0"]
