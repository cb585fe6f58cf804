FROM gcr.io/oss-fuzz-base/base-builder-rust
RUN apt-get update && apt-get install -y --no-install-recommends pkg-config zip
COPY . $SRC/mgpipe
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/mgpipe
