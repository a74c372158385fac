#include "model/safetensors.h"

#include "base/hash.h"
#include "base/json.h"

namespace intibah {
namespace {

using nlohmann::json;

constexpr uint64_t kLongestHeader = 16 << 20;

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::invalid_argument(otherwise);
}

std::string checksum_of(const Safetensors& content) {
  uint64_t sum = content.step;
  for (const auto& [name, tensor] : content.tensors) {
    sum = mix(mix(sum, checksum(name)), checksum(tensor.bytes));
  }
  return std::format("{:016x}", sum);
}

uint64_t size_in(const json& number) {
  require(number.is_number_unsigned(), "a size is not a whole number");
  return number;
}

StoredTensor parse_tensor(const json& entry, std::string_view data) {
  const auto type = value_named<StoredType>(entry.at("dtype").get<std::string>());
  if (!type) throw std::invalid_argument("a tensor is not float32, bfloat16 or float16");
  const uint64_t begin = size_in(entry.at("data_offsets").at(0));
  const uint64_t end = size_in(entry.at("data_offsets").at(1));
  require(begin <= end && end <= data.size(), "a tensor lies past the end of the file");
  StoredTensor tensor{.bytes = data.substr(begin, end - begin), .type = *type};
  uint64_t bytes = tensor.number_bytes();
  for (const json& number : entry.at("shape")) {
    const uint64_t size = size_in(number);
    require(size > 0 && size <= tensor.bytes.size() / bytes, "a shape exceeds its tensor's bytes");
    bytes *= size;
    tensor.shape.push_back(size);
  }
  require(bytes == tensor.bytes.size(), "a shape falls short of its tensor's bytes");
  return tensor;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes, const fs::path& path) try {
  uint64_t length = 0;
  require(bytes.size() >= sizeof(length), "it ends before its header");
  std::memcpy(&length, bytes.data(), sizeof(length));
  bytes.remove_prefix(sizeof(length));
  require(length <= std::min<uint64_t>(bytes.size(), kLongestHeader),
          "its header is cut off or too long");
  const json header = parse_shallow_json(bytes.substr(0, length), 4);
  require(header.is_object(), "its header is not a JSON object");
  const std::string_view data = bytes.substr(length);

  Safetensors content;
  size_t used = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    content.tensors[name] = parse_tensor(entry, data);
    used += content.tensors[name].bytes.size();
  }
  require(used == data.size(), "its tensors don't add up to its size");
  const json metadata = header.value("__metadata__", json::object());
  content.step = size_in(json::parse(metadata.value("step", "0")));
  require(!metadata.contains("checksum") || metadata["checksum"] == checksum_of(content),
          "its numbers don't match their checksum");
  return content;
} catch (const std::exception& error) {
  const bool in_json = dynamic_cast<const json::exception*>(&error) != nullptr;
  throw UserError("{} is damaged: {}. Copy it again, or use another checkpoint.", path.string(),
                  in_json ? "its header cannot be read" : error.what());
}

void write_safetensors(const fs::path& path, const Safetensors& content) {
  json header;
  header["__metadata__"] = {
      {"format", "pt"}, {"step", std::to_string(content.step)}, {"checksum", checksum_of(content)}};
  size_t offset = 0;
  for (const auto& [name, tensor] : content.tensors) {
    const size_t end = offset + tensor.bytes.size();
    header[name] = {
        {"dtype", name_of(tensor.type)}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  const uint64_t length = (text.size() + 7) / 8 * 8;
  text.resize(length, ' ');

  AtomicFile file(path);
  file.append({reinterpret_cast<const char*>(&length), sizeof(length)});
  file.append(text);
  for (const auto& [name, tensor] : content.tensors) file.append(tensor.bytes);
  file.commit();
}

}  // namespace intibah
