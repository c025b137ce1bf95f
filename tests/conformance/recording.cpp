// The file is one zstd frame of 64-bit words: for each case its key, a count, and its results.
#include "conformance/recording.h"

#include <xxhash.h>
#include <zstd.h>

#include <span>
#include <stdexcept>
#include <utility>

#include "base/files.h"

namespace gridlock::conformance {
namespace {

using Words = std::vector<std::uint64_t>;

std::uint64_t key_of(const Case& test) {
  std::string text = test.code;
  for (const std::string& domain : test.results) text += " " + domain;
  const Words operands = operands_for(test);
  return XXH64(text.data(), text.size(),
               XXH64(operands.data(), std::span(operands).size_bytes(), 0));
}

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

}  // namespace

Recording Recording::read(const std::filesystem::path& file) {
  const std::string packed = read_file(file);
  Words words(checked(ZSTD_getFrameContentSize(packed.data(), packed.size())) / 8);
  checked(
      ZSTD_decompress(words.data(), std::span(words).size_bytes(), packed.data(), packed.size()));
  Recording recording;
  for (std::span rest(words); !rest.empty(); rest = rest.subspan(2 + rest[1])) {
    const std::span results = rest.subspan(2, rest[1]);
    recording.results_[rest[0]].assign(results.begin(), results.end());
  }
  return recording;
}

void Recording::write(const std::filesystem::path& file) const {
  Words words;
  for (const auto& [key, results] : results_) {
    words.insert(words.end(), {key, results.size()});
    words.insert(words.end(), results.begin(), results.end());
  }
  const std::size_t size = std::span(words).size_bytes();
  std::string packed(ZSTD_compressBound(size), '\0');
  packed.resize(checked(ZSTD_compress(packed.data(), packed.size(), words.data(), size, 19)));
  write_file(file, packed);
}

const Words* Recording::find(const Case& test) const {
  const auto known = results_.find(key_of(test));
  return known != results_.end() ? &known->second : nullptr;
}

void Recording::add(const Case& test, Words results) {
  results_[key_of(test)] = std::move(results);
}

}  // namespace gridlock::conformance
