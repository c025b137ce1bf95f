# The Debian packages of the libraries that the checker is built with.
# shellcheck shell=bash disable=SC2034
libraries=(
  libcli11-dev libfmt-dev nlohmann-json3-dev libzstd-dev liblz4-dev libxxhash-dev libdw-dev
  libelf-dev libzydis-dev libhwy-dev libxbyak-dev libopenblas0-pthread opencl-c-headers
)
