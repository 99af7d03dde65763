#include "node/features/diagnostics/reports/info_writer.h"

namespace holdfast {

void InfoWriter::BeginSection(std::string_view title) {
  text_ += fmt::format("{}# {}\r\n", text_.empty() ? "" : "\r\n", title);
}

void InfoWriter::AddBytes(std::string_view name, uint64_t bytes) {
  Add(name, bytes);
  auto scaled = static_cast<double>(bytes);
  const char* unit = "BKMGTP";
  for (; scaled >= 1024 && unit[1] != '\0'; ++unit) scaled /= 1024;
  Add(fmt::format("{}_human", name), fmt::format("{:.{}f}{}", scaled, *unit == 'B' ? 0 : 2, *unit));
}

}  // namespace holdfast
