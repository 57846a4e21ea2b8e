FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/podsize \
 && /opt/podsize/bin/pip install --no-cache-dir --constraint /source/requirements-dev.txt "/source[webhook]"

FROM python:3.11-slim
COPY --from=build /opt/podsize /opt/podsize
ENV PATH=/opt/podsize/bin:$PATH
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["podsize"]
CMD ["--help"]
