# Untested: no container engine was at hand. docs/reference/deployment.md says how to use it.
FROM python:3.13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/*

# In an environment of its own, so that the agent's commands get a plain Python.
# For a cloud, build with --build-arg EXTRAS=[bedrock] or EXTRAS=[vertex].
ARG EXTRAS=""
RUN --mount=target=/source \
    python -m venv /opt/agentchat \
    && /opt/agentchat/bin/pip install --no-cache-dir -c /source/constraints.txt "/source$EXTRAS" \
    && ln -s /opt/agentchat/bin/agentchat /usr/local/bin/

RUN useradd --create-home --uid 1000 agentchat && install -d -o agentchat -m 700 /data
USER agentchat
ENV AGENTCHAT_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["agentchat"]
CMD ["serve", "--host", "0.0.0.0"]
