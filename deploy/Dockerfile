FROM python:3.14-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[serve]' \
    && useradd dinsift && install -d -o dinsift /cache
USER dinsift
ENV HF_HOME=/cache/huggingface DINSIFT_CACHE=/cache NUMBA_CACHE_DIR=/cache/numba
VOLUME /cache
EXPOSE 2700 10300
ENTRYPOINT ["dinsift", "serve", "--host", "0.0.0.0"]
